"""Combines an episode's labels, events and object beliefs into one distribution over meanings.

Perception gives the prior, and labels condition it. With every label given, this finds the tracks that they
refer to; with none, it describes the scene.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from showsay.domain.meaning import (
    LANDMARK,
    MOTION,
    OBJECT,
    TRAJECTOR,
    Beliefs,
    Event,
    Interpretation,
    Reading,
)

_BELIEF_FLOOR = 0.003  # added to a track's belief in any name, so that a label can override perception
_MIN_PROBABILITY = 1e-4


@dataclass(frozen=True)
class Grounding:
    interpretations: list[Interpretation]  # the most probable first
    events: list[Event]
    label_assignments: dict[
        str, list[float]
    ]  # for each object's label, the probability that each track is it

    @property
    def readings(self) -> list[Reading]:
        """The interpretations, marginalized over tracks."""
        totals: dict[tuple[tuple[tuple[str, str], ...], frozenset[str]], float] = defaultdict(float)
        for reading in (interpretation.reading for interpretation in self.interpretations):
            totals[tuple(sorted(reading.meaning.items())), reading.open_roles] += reading.probability
        return [Reading(dict(meaning), total, open_roles) for (meaning, open_roles), total in totals.items()]


def ground_episode(labels: Reading, events: Sequence[Event], beliefs: Beliefs) -> Grounding:
    """Condition perception on labels.

    Args:
        labels: The given concepts, with the other roles open.
        events: The motion service's distribution over events.
        beliefs: What each track may be.

    Returns:
        The posterior. If no event agrees with `labels`, they are its one interpretation.
    """
    posterior_events = _compute_event_posterior(labels, events, beliefs)
    interpretations = [
        interpretation
        for event in posterior_events
        for interpretation in _interpret_event(labels, event, beliefs)
    ]
    if OBJECT in labels.open_roles:
        interpretations = list(_interpret_still(labels, beliefs))
    interpretations.sort(key=lambda interpretation: -interpretation.reading.probability)
    label_assignments = {}
    for role in OBJECT, TRAJECTOR, LANDMARK:
        if (name := labels.meaning.get(role)) and beliefs and name not in label_assignments:
            weights = dict.fromkeys(beliefs, 0.0 if posterior_events and role != OBJECT else 1 / len(beliefs))
            if role == OBJECT:
                weights = {
                    track_id: name_beliefs.get(name, 0) + _BELIEF_FLOOR
                    for track_id, name_beliefs in beliefs.items()
                }
            for event in posterior_events:
                if track_id := _get_track_ids_by_role(event).get(role):
                    weights[track_id] += event.probability
            label_assignments[name] = list(weights.values())
    return Grounding(interpretations or [Interpretation(labels)], posterior_events, label_assignments)


def _interpret_still(labels: Reading, beliefs: Beliefs) -> Iterator[Interpretation]:
    """An utterance about a still image may name any object in it."""
    for track_id, name_beliefs in beliefs.items():
        for name, belief in name_beliefs.items():
            if belief > _MIN_PROBABILITY:
                yield Interpretation(
                    Reading({**labels.meaning, OBJECT: name}, belief / len(beliefs)), track_id
                )


def _get_track_ids_by_role(event: Event) -> dict[str, int | None]:
    return {TRAJECTOR: event.trajector_id, LANDMARK: event.landmark_id}


def _compute_event_posterior(labels: Reading, events: Sequence[Event], beliefs: Beliefs) -> list[Event]:
    weights: dict[Event, float] = defaultdict(float)
    for event in events:
        motion = labels.meaning.get(MOTION, event.motion)
        if event.motion not in {None, motion}:
            continue
        if LANDMARK not in labels.open_roles and (LANDMARK in labels.meaning) != bool(event.landmark_id):
            continue
        weight = event.probability
        for role, track_id in _get_track_ids_by_role(event).items():
            if track_id and role in labels.meaning:
                weight *= beliefs[track_id].get(labels.meaning[role], 0) + _BELIEF_FLOOR
        weights[replace(event, motion=motion, probability=0)] += weight
    total = sum(weights.values())
    return [
        replace(event, probability=weight / total)
        for event, weight in weights.items()
        if weight > total * _MIN_PROBABILITY
    ]


def _interpret_event(labels: Reading, event: Event, beliefs: Beliefs) -> Iterator[Interpretation]:
    distributions: dict[str, Mapping[str | None, float]] = {MOTION: {event.motion: 1.0}}
    for role, track_id in _get_track_ids_by_role(event).items():
        if role in labels.meaning:
            distributions[role] = {labels.meaning[role]: 1.0}
        elif track_id:
            name_beliefs: dict[str | None, float] = {
                name: belief for name, belief in beliefs[track_id].items() if belief > _MIN_PROBABILITY
            }
            distributions[role] = name_beliefs | {None: 1 - sum(name_beliefs.values())}
    for combination in product(*(distribution.items() for distribution in distributions.values())):
        meaning, open_roles, probability = dict(labels.meaning), set(), event.probability
        for role, (concept, concept_probability) in zip(distributions, combination, strict=True):
            probability *= concept_probability
            if concept is None:
                open_roles.add(role)
            else:
                meaning[role] = concept
        if probability > _MIN_PROBABILITY:
            reading = Reading(meaning, probability, frozenset(open_roles))
            yield Interpretation(reading, event.trajector_id, event.landmark_id)
