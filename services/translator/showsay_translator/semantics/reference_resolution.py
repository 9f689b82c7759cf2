"""Resolves a command's object names to tracks. The scene is also evidence about what was said."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Beliefs, Interpretation, Reading


@dataclass(frozen=True)
class ResolutionConfig:
    """Heuristic values; no tuning data is recorded for them."""

    infeasible_odds: float = 0.05  # of a command that cannot be executed in the scene, against one that can
    duplicate_odds: float = 0.1  # that a speaker uses a name alone when it fits a second object too
    min_belief: float = 0.05  # for an object to count as present
    min_probability: float = 0.01  # among the readings, for a command to be worth a clarifying question


CONFIG = ResolutionConfig()


@dataclass(frozen=True)
class Resolution:
    interpretation: Interpretation | None
    reason: str = ""


def resolve_references(
    readings: Sequence[Reading],
    beliefs: Beliefs,
    takes_landmark: Mapping[str, bool],
    rejected: Sequence[Interpretation] = (),
) -> Resolution:
    """Select the most probable feasible reading and its tracks.

    Args:
        readings: The command's n-best list.
        beliefs: What each track in the scene may be.
        takes_landmark: For each known motion, whether it takes a landmark.
        rejected: Interpretations that the user has already declined.
    """
    excluded = [(item.reading.meaning, item.trajector_id, item.landmark_id) for item in rejected]
    total = 0.0
    candidates: list[tuple[float, Interpretation]] = []
    refusals: list[tuple[float, str]] = []
    for reading in readings:
        if refusal := _explain_infeasibility(reading, beliefs, takes_landmark):
            refusals.append((reading.probability * CONFIG.infeasible_odds, refusal))
            continue
        assignments = _enumerate_role_assignments(reading, beliefs)
        candidates += [
            (reading.probability * probability, Interpretation(reading, *track_ids))
            for track_ids, probability in assignments.items()
            if (reading.meaning, *track_ids) not in excluded
        ]
        total += reading.probability * (1 - sum(assignments.values())) * CONFIG.infeasible_odds
    total += sum(weight for weight, _ in candidates) + sum(weight for weight, _ in refusals)
    refusal_weight, reason = max(refusals, default=(0.0, "It cannot be done with the objects in view."))
    weight, best = max(candidates, key=lambda candidate: candidate[0], default=(0.0, None))
    if not best or weight < max(refusal_weight, total * CONFIG.min_probability):
        return Resolution(None, reason)
    # The scene may choose among the readings. It is no evidence against the unlisted rest, such as a
    # negation, and it must not promote words that were probably not said.
    unlisted_probability = max(1 - sum(reading.probability for reading in readings), 0)
    probability = min(weight / (total + unlisted_probability), 2 * best.reading.probability)
    return Resolution(
        replace(best, reading=replace(best.reading, probability=probability)),
        _explain_ambiguity(best, beliefs),
    )


def _explain_infeasibility(
    reading: Reading, beliefs: Beliefs, takes_landmark: Mapping[str, bool]
) -> str | None:
    meaning = reading.meaning
    if MOTION not in meaning or TRAJECTOR not in meaning:
        return "It does not name both a motion and an object to move."
    if meaning[MOTION] not in takes_landmark:
        return f"The motion {meaning[MOTION]} has never been shown."
    if takes_landmark[meaning[MOTION]] != (LANDMARK in meaning):
        return (
            f"The motion {meaning[MOTION]} takes {'a' if takes_landmark[meaning[MOTION]] else 'no'} landmark."
        )
    for name in filter(None, (meaning[TRAJECTOR], meaning.get(LANDMARK))):
        if not _find_referents(name, beliefs):
            return f"There is no {name} in view."
    return None


def _find_referents(name: str, beliefs: Beliefs) -> dict[int, float]:
    """Return the probability that `name` refers to each track.

    A speaker usually names what is unique, so a certain match explains away a doubtful one. Equal ones share.
    """
    matches = {
        track_id: name_beliefs[name]
        for track_id, name_beliefs in beliefs.items()
        if name_beliefs.get(name, 0) > CONFIG.min_belief
    }
    odds = {
        track_id: belief / (1 - belief + belief * CONFIG.duplicate_odds)
        for track_id, belief in matches.items()
    }
    presence = min(sum(matches.values()), 1)
    return {track_id: presence * value / sum(odds.values()) for track_id, value in odds.items()}


def _enumerate_role_assignments(reading: Reading, beliefs: Beliefs) -> dict[tuple[int, int | None], float]:
    trajectors = _find_referents(reading.meaning[TRAJECTOR], beliefs)
    if LANDMARK not in reading.meaning:
        return {(track_id, None): probability for track_id, probability in trajectors.items()}
    pairs = product(trajectors.items(), _find_referents(reading.meaning[LANDMARK], beliefs).items())
    return {
        (trajector_id, landmark_id): trajector_weight * landmark_weight
        for (trajector_id, trajector_weight), (landmark_id, landmark_weight) in pairs
        if trajector_id != landmark_id
    }


def _explain_ambiguity(interpretation: Interpretation, beliefs: Beliefs) -> str:
    for name in filter(None, map(interpretation.reading.meaning.get, (TRAJECTOR, LANDMARK))):
        if sum(name_beliefs.get(name, 0) > 0.5 for name_beliefs in beliefs.values()) > 1:
            return f"More than one {name} is in view."
    return ""
