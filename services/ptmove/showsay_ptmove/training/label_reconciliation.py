"""Reconciles labels with the concepts that were discovered without them.

Each label is a vote that names its episode's concept. Labels split or join concepts only where several agree.
A single label that contradicts both speech and perception is outvoted, and affects no model.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

from showsay.domain.meaning import (
    LANDMARK,
    MOTION,
    Meaning,
    Reading,
    get_concept_kind,
    is_discovered_key,
)
from showsay_ptmove.domain.concept_registry import ConceptRef, ConceptRegistry
from showsay_ptmove.training.config import CONFIG

ABSENT: Final = ""  # the label and the key of a landmark that the motion does not have


@dataclass(frozen=True, kw_only=True)
class LabelEvidence:
    """One episode's labels, and what discovery inferred without them. A landmark may be `ABSENT`."""

    episode_id: str
    withheld: Meaning
    pseudo_labels: Reading
    inferred: Meaning  # the pseudo-labels, completed by perception
    heard: Meaning | None  # None without speech
    has_outlier_word: bool = False


@dataclass(frozen=True, kw_only=True)
class Reconciliation:
    """What the labels add to the discovered concepts."""

    labels: Sequence[Reading]  # for each episode, with concept keys
    needs_retraining: bool  # False if the labels only name concepts
    labels_by_key: Mapping[ConceptRef, str]
    outvoted_roles: Mapping[str, Sequence[str]]  # by episode id


def reconcile_labels(episodes: Sequence[LabelEvidence], previous: ConceptRegistry) -> Reconciliation:
    """Decide what each withheld label of `episodes` does. `previous` says which episodes an id refers to."""
    votes = _LabelVotes(episodes, previous)
    labels, outvoted_roles, needs_retraining = [], {}, False
    for episode in episodes:
        keys = {role: votes.select_key(episode, role) for role in {*episode.inferred, *episode.withheld}}
        changed = {role: key for role, key in keys.items() if key != episode.inferred.get(role)}
        needs_retraining |= bool(changed)
        outvoted_roles[episode.episode_id] = [
            role for role in episode.withheld if votes.is_outvoted(episode, role)
        ]
        accepted_roles = episode.withheld.keys() - outvoted_roles[episode.episode_id]
        updated_roles = accepted_roles | (changed.keys() - episode.pseudo_labels.open_roles)
        labels.append(_update_reading(episode, {role: keys[role] for role in sorted(updated_roles)}))
    return Reconciliation(
        labels=labels,
        needs_retraining=needs_retraining,
        labels_by_key=votes.labels_by_key,
        outvoted_roles=outvoted_roles,
    )


def _update_reading(episode: LabelEvidence, keys: Mapping[str, str | None]) -> Reading:
    """Return the episode's pseudo-labels with `keys`, of which None opens its role."""
    reading = episode.pseudo_labels
    open_roles = (reading.open_roles - keys.keys()) | {role for role, key in keys.items() if key is None}
    meaning = {role: key for role, key in {**reading.meaning, **keys}.items() if key}
    if MOTION in keys and episode.inferred.get(MOTION) and LANDMARK not in {*meaning, *episode.withheld}:
        open_roles |= {LANDMARK}
    return replace(reading, meaning=meaning, open_roles=open_roles)


class _LabelVotes:
    """The contingency table of discovered concepts and labels. A cell is (kind, key, label)."""

    def __init__(self, episodes: Sequence[LabelEvidence], previous: ConceptRegistry) -> None:
        self._episodes, self._previous = episodes, previous
        self._sizes: Counter[ConceptRef] = Counter()
        self._label_counts: Counter[ConceptRef] = Counter()
        self._votes: Counter[tuple[str, str, str]] = Counter()
        for episode in episodes:
            for role, key in episode.inferred.items():
                kind = get_concept_kind(role)
                self._sizes[kind, key] += 1
                if role in episode.withheld:
                    self._label_counts[kind, key] += 1
                    self._votes[kind, key, episode.withheld[role]] += 1
        self._keys_by_label = {
            concept: concept[1] for concept in self._sizes if not is_discovered_key(concept[1])
        }
        self.labels_by_key: dict[ConceptRef, str] = {}
        self._match_labels()

    def select_key(self, episode: LabelEvidence, role: str) -> str | None:
        """Return the key to train `role` with, or None if training has to infer it again."""
        kind, key = get_concept_kind(role), episode.inferred.get(role)
        if role in episode.withheld and not self.is_outvoted(episode, role):
            return self._resolve_label(kind, episode.withheld[role])
        if key is None or (kind, key) in self._split_concepts:
            return None
        label = self._joined_labels.get((kind, key)) or self.labels_by_key.get((kind, key))
        return self._resolve_label(kind, label) if label else key

    def is_outvoted(self, episode: LabelEvidence, role: str) -> bool:
        """Return whether the label in `role` stands alone against the other evidence."""
        kind, key, label = get_concept_kind(role), episode.inferred.get(role), episode.withheld[role]
        label_key = self._keys_by_label.get((kind, label))
        if key is None or key == label_key or self._sizes[kind, key] == 1:
            return False
        if self._votes[kind, key, label] >= CONFIG.min_label_support:
            return False
        if episode.heard is None:
            return label_key is not None and not self._is_mostly_labeled(kind, key)
        # A new label on an unusual word is a rare concept, which discovery cannot find from one episode.
        return episode.heard.get(role) == key and (label_key is not None or not episode.has_outlier_word)

    def _resolve_label(self, kind: str, label: str) -> str:
        """Return the key of the concept of `label`. A mostly labeled concept is trained as a labeled one."""
        key = self._keys_by_label.get((kind, label), label)
        return self.labels_by_key.get((kind, key), key) if self._is_mostly_labeled(kind, key) else key

    def _is_mostly_labeled(self, kind: str, key: str) -> bool:
        return 2 * self._label_counts[kind, key] > self._sizes[kind, key]

    def _iter_supported_cells(self) -> Iterator[tuple[ConceptRef, str]]:
        """Yield each discovered concept with the supported labels of other concepts, most votes first."""
        for (kind, key, label), count in self._votes.most_common():
            is_foreign = label != ABSENT and self._keys_by_label.get((kind, label)) != key
            if is_discovered_key(key) and is_foreign and count >= CONFIG.min_label_support:
                yield (kind, key), label

    @cached_property
    def _joined_labels(self) -> dict[ConceptRef, str]:
        labels: dict[ConceptRef, str] = {}
        for (kind, key), label in self._iter_supported_cells():
            own_label = self.labels_by_key.get((kind, key), ABSENT)
            if self._votes[kind, key, label] > self._votes[kind, key, own_label]:
                labels.setdefault((kind, key), label)
        return labels

    @cached_property
    def _split_concepts(self) -> set[ConceptRef]:
        return {
            concept
            for concept, label in self._iter_supported_cells()
            if self._joined_labels.get(concept) != label
        }

    def _match_labels(self) -> None:
        """Match ids to concepts by their earlier episodes, and then the other labels by their votes."""
        labels = {
            (get_concept_kind(role), label)
            for episode in self._episodes
            for role, label in episode.withheld.items()
        }
        meanings = {episode.episode_id: episode.inferred for episode in self._episodes}
        scores: dict[tuple[str, str, str], float] = dict(self._votes)
        renamed: set[ConceptRef] = set()
        for (kind, key), entry in self._previous.match_keys(meanings, self._previous.entries).items():
            if not is_discovered_key(key):
                continue
            if entry.has_user_alias:
                renamed.add((kind, key))
            if (entry.is_discovered or entry.has_user_alias) and (kind, entry.id) in labels:
                self._keys_by_label.setdefault((kind, entry.id), key)
                self.labels_by_key[kind, key] = entry.id
            for label_kind, label in labels:
                if self._previous.find_entry(label_kind, label) == entry:  # breaks a tie
                    scores[kind, key, label] = scores.get((kind, key, label), 0) + 0.5
        named: set[ConceptRef] = set()
        for (kind, key, label), score in sorted(scores.items(), key=lambda cell: -cell[1]):
            is_free = is_discovered_key(key) and (kind, key) not in named
            own_votes = self._votes[kind, key, self.labels_by_key.get((kind, key), ABSENT)]
            can_rename = (kind, key) not in renamed or (score > 1 and score > own_votes)
            if is_free and can_rename and label != ABSENT and (kind, label) not in self._keys_by_label:
                named.add((kind, key))
                self._keys_by_label[kind, label] = key
                self.labels_by_key[kind, key] = label
