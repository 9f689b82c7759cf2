"""Teaching what a misunderstood command meant."""

from showsay.domain.meaning import MOTION, Meaning, Reading
from showsay.v1.episode_pb2 import Audio, Sight
from showsay_ptmove.domain.answers import Plan
from showsay_ptmove.domain.label_normalization import build_command_episode
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.inference.command_pipeline import CommandPipeline
from showsay_ptmove.training.ingestion import Trainer


def teach_correction(
    trainer: Trainer, learner_name: str, command: Audio, meaning: Meaning, report_progress: ProgressCallback
) -> str:
    """Teach `command` as an episode labeled with `meaning`, which holds names. Returns the episode's id."""
    learner = trainer.open_learner(learner_name).learner
    episode = build_command_episode(command, learner.registry.convert_names_to_labels(meaning))
    (episode_id,) = trainer.teach_lesson(learner.name, [episode], report_progress).episode_ids
    return episode_id


def plan_episode(pipeline: CommandPipeline, episode_id: str, visual_input: Sight) -> Plan | None:
    """Plan a taught episode's meaning in `visual_input`, or return None if that meaning has no motion."""
    meaning = pipeline.context.learner.registry.get_episode_meaning(episode_id)
    if MOTION not in meaning:
        return None
    return pipeline.plan_command([Reading(meaning, 1)], pipeline.extract_initial_scene(visual_input))
