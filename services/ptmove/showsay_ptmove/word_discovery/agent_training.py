"""Trains a learner's agents. The agent worker runs the rollouts, and ptmove relays the listener."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from showsay.config.limits import MAX_UTTERANCE_S
from showsay.config.word_discovery import AGENTS, DIRECTIONS, MAX_SEGMENTS
from showsay.errors import BadInputError
from showsay.v1.episode_pb2 import File
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.domain.word_discovery import (
    AgentOptions,
    ListenerOptions,
    Rollout,
    Segment,
    SegmentationOptions,
)
from showsay_ptmove.storage import records
from showsay_ptmove.word_discovery.listener import Listener
from showsay_ptmove.word_discovery.recordings import RecordingSet
from showsay_ptmove.word_discovery.segmentation import discover_segments, resolve_defaults

_MAX_PROBED_SEGMENTS = 200  # before a command counts as absent from the recordings
_AXIS_COUNT = 3


@dataclass(frozen=True, kw_only=True)
class AgentTrainingJob:
    """An agent and its environment. The same job resumes the same stored agent."""

    files: Sequence[File]
    segmentation: SegmentationOptions
    listener: ListenerOptions
    options: AgentOptions
    segments: Sequence[Segment]  # the agent's actions; empty to discover them
    restart: bool  # whether to replace the stored agent


def train_agent(
    context: LearnerContext,
    job: AgentTrainingJob,
    *,
    report_progress: ProgressCallback,
    on_warning: Callable[[str], None],
    on_rollout: Callable[[Rollout, Sequence[str]], None],
) -> None:
    """Run the rollouts of `job`, and store the agent after each.

    Args:
        context: The learner that owns the agent.
        job: What to train.
        report_progress: Raises to stop the training.
        on_warning: Called if some commands are not in the recordings.
        on_rollout: Takes each stored rollout, and the command that was recognized at each step.

    Raises:
        BadInputError: `job` is invalid, or the recordings have no command for one of the axes.
    """
    _validate_job(job)
    database, learner_name = context.database, context.learner.name
    recordings = RecordingSet(job.files, context.resources.blobs)
    segmentation = resolve_defaults(job.segmentation, context.learner.settings)
    listener = Listener(recordings, job.listener, context.resources)
    agent_id = records.compute_agent_id(
        recording_digests=recordings.digests,
        segmentation=segmentation,
        listener=job.listener,
        segments=job.segments,
        agent=job.options.agent or AGENTS[0],
        seed=job.options.seed,
    )
    with database.lock_learner(f"{learner_name}/agents"):
        stored = None if job.restart else database.find_agent(learner_name, agent_id)
        segments = stored.segments if stored and stored.segments else job.segments
        if not segments:
            segments = discover_segments(recordings, segmentation, context.workers, report_progress)
        encoded_segments = records.encode_segments(segments)
        if warning := _check_command_coverage(listener, segments, report_progress):
            on_warning(warning)
        finished_count = 0

        def recognize_played_segment(segment: Segment) -> int:
            report_progress("Babbling", finished_count / job.options.episode_count)
            return listener.recognize_number(segment)

        model = stored.model if stored else b""
        checkpoints = context.workers.agent.run_rollouts(
            job.options, segments, model, recognize_played_segment
        )
        with closing(checkpoints):
            for checkpoint in checkpoints:
                finished_count += 1
                database.save_agent(learner_name, agent_id, encoded_segments, checkpoint.model)
                rollout = checkpoint.rollout
                on_rollout(
                    rollout,
                    [listener.recognize_command(segments[index]) for index in rollout.segment_indices],
                )
                report_progress("Babbling", finished_count / job.options.episode_count)


def _validate_job(job: AgentTrainingJob) -> None:
    if len(job.listener.commands) != len(DIRECTIONS):
        raise BadInputError(
            f"Got {len(job.listener.commands)} commands. Give {len(DIRECTIONS)} commands, which will mean"
            f" {', '.join(DIRECTIONS)}."
        )
    if job.options.agent not in {"", *AGENTS}:
        raise BadInputError(f'There is no agent "{job.options.agent}". Choose {" or ".join(AGENTS)}.')
    if len(job.segments) > MAX_SEGMENTS:
        raise BadInputError(f"There are {len(job.segments):,} segments, over the limit of {MAX_SEGMENTS:,}.")
    for segment in job.segments:
        max_end_s = segment.start_s + MAX_UTTERANCE_S
        has_valid_times = 0 <= segment.start_s < segment.end_s <= max_end_s and max_end_s < 2**31
        if not (has_valid_times and 0 <= segment.recording_index < len(job.files)):
            raise BadInputError(
                f"The segment from {segment.start_s:g} to {segment.end_s:g} s of recording"
                f" {segment.recording_index} is invalid. It must index one of the {len(job.files)}"
                f" recordings, and last up to {MAX_UTTERANCE_S} s."
            )


def _check_command_coverage(
    listener: Listener, segments: Sequence[Segment], report_progress: ProgressCallback
) -> str:
    """Probe segments until every command is recognized, and return a warning if some are not.

    The agent is not told the results.
    """
    probed_segments = _interleave_words(segments)[:_MAX_PROBED_SEGMENTS]
    commands = listener.options.commands
    missing = list(commands)
    for index, segment in enumerate(probed_segments):
        report_progress("Listening for the commands", index / len(probed_segments))
        command = listener.recognize_command(segment)
        if command in missing:
            missing.remove(command)
        if not missing:
            return ""
    finding = (
        f"The listener heard no {', '.join(missing)} in the {len(probed_segments)} segments that it tried"
    )
    reachable_axes = {
        direction.lstrip("+-")
        for command, direction in zip(commands, DIRECTIONS, strict=True)
        if command not in missing
    }
    if len(reachable_axes) < _AXIS_COUNT:
        raise BadInputError(
            f"{finding}, so the robot cannot reach the origin. Check the commands and the language."
        )
    return f"{finding}, so episodes may hit the step limit."


def _interleave_words(segments: Sequence[Segment]) -> list[Segment]:
    """Return the most typical segment of each word, then the second most typical of each, and so on."""
    counts: Counter[int] = Counter()
    ranked = []
    for segment in sorted(segments, key=lambda segment: segment.centroid_distance):
        ranked.append((counts[segment.word_id], segment))
        counts[segment.word_id] += 1
    return [segment for _, segment in sorted(ranked, key=lambda pair: pair[0])]
