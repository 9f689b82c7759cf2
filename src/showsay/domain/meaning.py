"""Meanings, and the learner's confidence in them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Final

type Meaning = Mapping[str, str]  # role to concept; an unfilled role is left out

TRAJECTOR: Final = "trajector"
MOTION: Final = "motion"
LANDMARK: Final = "landmark"
SCENE_ROLES: Final = TRAJECTOR, MOTION, LANDMARK
OBJECT: Final = "object"  # the role of a name said about a still
NO_LANDMARK: Final = "-"
REPLY: Final = "reply"  # the role of YES and NO, with which a teacher answers the robot's question
YES: Final = "yes"
NO: Final = "no"
QUESTION: Final = "question"  # the role of WHAT: "what is this?"
WHAT: Final = "what"
DISCOVERED_KEY_PREFIX: Final = "\0"  # of a concept that no label names; users see its id instead
CONFIDENCE_THRESHOLD: Final = 0.9  # from which a meaning counts as understood


class Status(StrEnum):
    """Whether a robot may act on an answer: only if it is UNDERSTOOD."""

    UNDERSTOOD = "understood"
    UNSURE = "unsure"
    NOT_UNDERSTOOD = "not_understood"


@dataclass(frozen=True)
class Reading:
    """One possible meaning. Its `open_roles` may hold any concept or none: the evidence does not say."""

    meaning: Meaning
    probability: float
    open_roles: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Event:
    """One hypothesis about a scene: which track moved, how, and relative to which other track."""

    motion: str | None  # None for a motion that is not known
    trajector_id: int
    landmark_id: int | None
    probability: float


@dataclass(frozen=True)
class Interpretation:
    """A reading whose objects are tracks of a scene."""

    reading: Reading
    trajector_id: int | None = None
    landmark_id: int | None = None


type Beliefs = Mapping[int, Mapping[str, float]]  # track id to name to probability, in the scene's order


def get_concept_kind(role: str) -> str:
    """Return the kind of concept that fills `role`: "object", "motion" or "slot"."""
    return {TRAJECTOR: OBJECT, LANDMARK: OBJECT, OBJECT: OBJECT, MOTION: MOTION}.get(role, "slot")


def is_discovered_key(key: str) -> bool:
    """Return whether `key` was generated for a concept that no label names."""
    return key.startswith(DISCOVERED_KEY_PREFIX)


def normalize_name(name: str) -> str:
    """Return `name` as it is compared: without differences of case, width or Unicode composition."""
    return unicodedata.normalize("NFKC", name).casefold()
