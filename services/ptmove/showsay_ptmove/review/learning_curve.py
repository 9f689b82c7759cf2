"""Measures a learning curve and a confusion matrix on held-out episodes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from showsay.domain.meaning import CONFIDENCE_THRESHOLD, Meaning, Reading, get_concept_kind
from showsay.errors import UntaughtError
from showsay.v1.episode_pb2 import Episode
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.assessment import Assessment, Confusion, CurvePoint
from showsay_ptmove.domain.learner_state import SPEECH_MODEL, ModelBlob
from showsay_ptmove.domain.progress import ProgressCallback, map_in_parallel
from showsay_ptmove.inference.command_pipeline import CommandPipeline
from showsay_ptmove.review.config import CONFIG
from showsay_ptmove.storage import records
from showsay_ptmove.training.pipeline import train_from_scratch
from showsay_ptmove.training.protocols import TrainingBackend

_STORED_NAME = "assessment"


def find_assessment(context: LearnerContext) -> Assessment | None:
    """Return the stored assessment of this revision of the learner, if there is one."""
    stored = context.database.find_lazy_model(context.learner, _STORED_NAME)
    return records.decode_assessment(stored.content) if stored else None


def assess_learner(context: LearnerContext, report_progress: ProgressCallback) -> Assessment:
    """Return the learner's assessment, which is measured once. Too little speech raises `UntaughtError`."""
    stored = context.database.get_or_build_lazy_model(
        context.learner,
        _STORED_NAME,
        lambda: ModelBlob.from_bytes(records.encode_assessment(_measure_curve(context, report_progress))),
    )
    return records.decode_assessment(stored.content)


def _measure_curve(context: LearnerContext, report_progress: ProgressCallback) -> Assessment:
    """An utterance's reference is the full learner's meaning for its episode, in the roles with words."""
    learner = context.learner
    episodes = context.database.load_episodes(learner.name)
    spoken_roles = {role for concept in learner.concepts if concept.word_count for role in concept.roles}
    references = {}
    for episode_id, episode in episodes.items():
        meaning = learner.registry.get_episode_meaning(episode_id)
        reference = {role: name for role, name in meaning.items() if role in spoken_roles}
        if reference and episode.HasField("audio"):
            references[episode_id] = reference
    if len(references) < CONFIG.min_spoken_count:
        raise UntaughtError(
            f"A learning curve needs {CONFIG.min_spoken_count} episodes with speech, and the learner has"
            f" {len(references)}. Teach some more."
        )
    stride = max(CONFIG.held_out_stride, len(references) // CONFIG.target_held_out_count)
    test_ids = list(references)[CONFIG.held_out_stride - 1 :: stride]
    test_episodes = [episodes[episode_id] for episode_id in test_ids]
    expected = [references[episode_id] for episode_id in test_ids]
    training_ids = [episode_id for episode_id in episodes if episode_id not in test_ids]
    all_sizes = {round(fraction * len(training_ids)) for fraction in CONFIG.training_fractions}
    sizes = sorted(size for size in all_sizes if size >= CONFIG.min_training_count)
    backend = TrainingBackend.from_perception(context.perception)
    curve = []
    for index, size in enumerate(sizes):
        report = partial(
            _report_fixed, report_progress, f"Learning from {size} episodes", sum(sizes[:index]) / sum(sizes)
        )
        subset = {episode_id: episodes[episode_id] for episode_id in training_ids[:size]}
        pipeline = CommandPipeline(
            replace(context, learner=train_from_scratch(learner, subset, backend, report))
        )
        predictions = map_in_parallel(partial(_predict_reading, pipeline), test_episodes, report)
        curve.append(_score_predictions(size, expected, predictions))
    return Assessment(
        held_out_count=len(test_ids), curve=curve, confusions=_count_confusions(expected, predictions)
    )


def _report_fixed(report_progress: ProgressCallback, stage: str, fraction: float, *_: object) -> None:
    """Report the curve's progress in place of a nested step's."""
    report_progress(stage, fraction)


def _predict_reading(pipeline: CommandPipeline, episode: Episode) -> Reading:
    has_model = SPEECH_MODEL in pipeline.context.learner.models
    readings = pipeline.recognize_speech(episode.audio).readings if has_model else []
    return readings[0] if readings else Reading({}, 0)


def _score_predictions(
    training_count: int, expected: Sequence[Meaning], predictions: Sequence[Reading]
) -> CurvePoint:
    pairs = zip(expected, predictions, strict=True)
    wrong = [prediction for meaning, prediction in pairs if prediction.meaning != meaning]
    accepted = [prediction for prediction in predictions if prediction.probability >= CONFIDENCE_THRESHOLD]
    false_accepts = [prediction for prediction in wrong if prediction.probability >= CONFIDENCE_THRESHOLD]
    return CurvePoint(
        training_count=training_count,
        correct_fraction=(len(predictions) - len(wrong)) / len(predictions),
        accepted_fraction=len(accepted) / len(predictions),
        false_accept_fraction=len(false_accepts) / len(predictions),
    )


def _count_confusions(expected: Sequence[Meaning], predictions: Sequence[Reading]) -> list[Confusion]:
    counts = Counter(
        (get_concept_kind(role), meaning.get(role, ""), prediction.meaning.get(role, ""))
        for meaning, prediction in zip(expected, predictions, strict=True)
        for role in {*meaning, *prediction.meaning}
    )
    return [
        Confusion(kind=kind, expected=expected_name, predicted=predicted_name, count=count)
        for (kind, expected_name, predicted_name), count in sorted(counts.items())
    ]
