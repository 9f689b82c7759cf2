"""Two words name two concepts only if perception can tell them apart. Otherwise they are synonyms."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from showsay.domain.meaning import (
    LANDMARK,
    MOTION,
    OBJECT,
    TRAJECTOR,
    Beliefs,
    Event,
    Reading,
    get_concept_kind,
    is_discovered_key,
)
from showsay_translator.semantics.grounding import ground_episode

_MIN_DISTINCT_ACCURACY = 0.78  # the mean pairwise accuracy at which two concepts stay separate
_MIN_CONFUSION = 0.3  # the sum of the two confusion rates that a merge requires


class Concept(NamedTuple):
    kind: str
    key: str


def merge_synonyms(episodes: Sequence[tuple[Reading, Sequence[Event], Beliefs]]) -> list[Reading]:
    """Return each (labels, events, beliefs) episode's labels, with confused discovered concepts merged."""
    counts: Counter[Concept] = Counter()
    confusion_sums: dict[Concept, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for labels, events, beliefs in episodes:
        for role, probabilities in _predict_labeled_roles(labels, events, beliefs).items():
            concept = Concept(get_concept_kind(role), labels.meaning[role])
            counts[concept] += 1
            for key, probability in probabilities.items():
                confusion_sums[concept][key] += probability
    merge_targets = {concept: concept for concept in counts}

    def get_priority(concept: Concept) -> tuple[bool, int]:
        return not is_discovered_key(concept.key), counts[concept]

    def get_confusion_rate(actual: Concept, predicted: Concept) -> float:
        return confusion_sums[actual][predicted.key] / counts[actual]

    def compute_pairwise_accuracy(actual: Concept, other: Concept) -> float:
        recall = get_confusion_rate(actual, actual)
        return recall / (recall + get_confusion_rate(actual, other) + 1e-9)

    for target, source in combinations(sorted(counts, key=get_priority, reverse=True), 2):
        if target.kind != source.kind or not is_discovered_key(source.key) or merge_targets[source] != source:
            continue
        if counts[source] == 1:  # it cannot be recognized with its one example held out, which is no evidence
            continue
        confusion = get_confusion_rate(target, source) + get_confusion_rate(source, target)
        accuracy = (compute_pairwise_accuracy(target, source) + compute_pairwise_accuracy(source, target)) / 2
        if confusion > _MIN_CONFUSION and accuracy < _MIN_DISTINCT_ACCURACY:
            merge_targets[source] = merge_targets[target]

    def get_merged_key(role: str, key: str) -> str:
        concept = Concept(get_concept_kind(role), key)
        return merge_targets.get(concept, concept).key

    return [
        replace(labels, meaning={role: get_merged_key(role, key) for role, key in labels.meaning.items()})
        for labels, _, _ in episodes
    ]


def _predict_labeled_roles(
    labels: Reading, events: Sequence[Event], beliefs: Beliefs
) -> dict[str, Mapping[str, float]]:
    """Return perception's own distribution over concepts, for each labeled role."""
    best = ground_episode(labels, events, beliefs).interpretations[0]
    motion_probabilities: dict[str, float] = defaultdict(float)
    for event in events:
        motion_probabilities[event.motion or ""] += event.probability
    track_ids = {TRAJECTOR: best.trajector_id, LANDMARK: best.landmark_id}
    track_ids[OBJECT] = next(iter(beliefs)) if len(beliefs) == 1 else None
    predictions = {role: beliefs[track_id] for role, track_id in track_ids.items() if track_id}
    return {
        role: probabilities
        for role, probabilities in (predictions | {MOTION: motion_probabilities}).items()
        if role in labels.meaning and probabilities
    }
