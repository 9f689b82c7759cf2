"""Concepts' ids and names, which persist across retraining.

A concept has three identifiers. Its *key* is what the models call it: a label, or a generated string that
retraining may change. Its *id* never changes: after retraining, a discovered concept gets the id that its
episodes had before. Its *name* is what users see, and can be changed.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from showsay.domain.meaning import Meaning, get_concept_kind, is_discovered_key, normalize_name

type ConceptRef = tuple[str, str]  # a kind, and a key, id or label that is unique within that kind


@dataclass(frozen=True)
class ConceptEntry:
    """The identifiers of one concept."""

    kind: str
    id: str
    name: str
    aliases: Sequence[str]  # its id and every name that it has had, normalized. Stored episodes may use any
    is_discovered: bool
    key: str = ""  # empty while no model has it
    label_aliases: Sequence[str] = ()  # those of `aliases` that last only while labels give them

    @property
    def has_user_alias(self) -> bool:
        """Whether it was ever renamed or merged into."""
        return len(self.aliases) > 1 + len(self.label_aliases)

    def matches_role(self, role: str, concept_id: str) -> bool:
        """Return whether `concept_id` in `role` refers to this concept."""
        return (get_concept_kind(role), concept_id) == (self.kind, self.id)

    def with_name(self, name: str) -> ConceptEntry:
        """Return this entry renamed to `name`. Earlier names stay as aliases."""
        alias = normalize_name(name)
        return replace(
            self,
            name=name,
            aliases=list(dict.fromkeys([*self.aliases, alias])),
            label_aliases=[other for other in self.label_aliases if other != alias] or (),
        )

    def with_label(self, label: str) -> ConceptEntry:
        """Return this entry with the alias `label`, which is also its name unless it was renamed."""
        alias = normalize_name(label)
        if alias in self.aliases:
            return self
        return replace(
            self,
            name=label if self.name == self.id else self.name,
            aliases=[*self.aliases, alias],
            label_aliases=[*self.label_aliases, alias],
        )

    def without_labels(self) -> ConceptEntry:
        """Invert `with_label`."""
        return replace(
            self,
            name=self.id if normalize_name(self.name) in self.label_aliases else self.name,
            aliases=[alias for alias in self.aliases if alias not in self.label_aliases],
            label_aliases=(),
        )


@dataclass(frozen=True)
class EpisodeAnnotation:
    """The meaning that training inferred for one episode."""

    meaning: Meaning  # concept keys when passed to the registry, and concept ids within it
    track_ids: Mapping[str, int] = field(default_factory=dict)  # by role
    warnings: Sequence[str] = ()  # why the episode taught less than intended
    probability: float = 1.0  # of `meaning`, given the scene and the labels


@dataclass(frozen=True, eq=False)
class ConceptRegistry:
    """A learner's concepts, and the annotation of each episode by episode id."""

    entries: Sequence[ConceptEntry] = ()
    annotations: Mapping[str, EpisodeAnnotation] = field(default_factory=dict)
    last_id_numbers: Mapping[str, int] = field(default_factory=dict)  # by kind; a number is never reused
    incremental_count: int = 0  # episodes added since the last full training

    @cached_property
    def entries_by_key(self) -> dict[ConceptRef, ConceptEntry]:
        """The concepts that the current models have."""
        return {(entry.kind, entry.key): entry for entry in self.entries if entry.key}

    @cached_property
    def _entries_by_alias(self) -> dict[ConceptRef, ConceptEntry]:
        return {(entry.kind, alias): entry for entry in self.entries for alias in entry.aliases}

    def find_entry(self, kind: str, label: str) -> ConceptEntry | None:
        """Return the concept of `kind` whose id, name or earlier name is `label`, if any."""
        return self._entries_by_alias.get((kind, normalize_name(label)))

    def get_key(self, kind: str, label: str) -> str:
        """Return the models' key for `label`, or `label` itself if it is unknown."""
        entry = self.find_entry(kind, label)
        if entry is None:
            return label
        return entry.key or entry.id

    def get_name(self, kind: str, key: str) -> str:
        """Return the name for a model's `key`, or `key` itself if it is unknown."""
        entry = self.entries_by_key.get((kind, key))
        return entry.name if entry else key

    def get_current_name(self, kind: str, label: str) -> str:
        """Return the current name for `label`, which may be an id or an earlier name."""
        return self.get_name(kind, self.get_key(kind, label))

    def convert_keys_to_names(self, meaning: Meaning) -> dict[str, str]:
        """Return `meaning` with names in place of the models' keys."""
        return {role: self.get_name(get_concept_kind(role), key) for role, key in meaning.items()}

    def convert_names_to_keys(self, meaning: Meaning) -> dict[str, str]:
        """Return `meaning` with the models' keys in place of names."""
        return {role: self.get_key(get_concept_kind(role), name) for role, name in meaning.items()}

    def convert_names_to_labels(self, meaning: Meaning, track_names: Sequence[str] = ()) -> dict[str, str]:
        """Return `meaning` as episode labels that survive a renaming.

        Args:
            meaning: Role to name.
            track_names: Those of the episode's tracks. A label must match its track, so a concept that one
                of these refers to is labeled with it. Any other known concept is labeled with its id.
        """
        labels = {}
        for role, name in meaning.items():
            kind = get_concept_kind(role)
            if entry := self.find_entry(kind, name.strip()):
                matches = (label for label in track_names if self.find_entry(kind, label) == entry)
                labels[role] = next(matches, entry.id)
            else:
                labels[role] = name.strip()
        return labels

    def get_episode_meaning(self, episode_id: str) -> dict[str, str]:
        """Return an episode's meaning as role to name. It is empty for an unknown `episode_id`."""
        if episode_id not in self.annotations:
            return {}
        return {
            role: self._entries_by_alias[get_concept_kind(role), normalize_name(concept_id)].name
            for role, concept_id in self.annotations[episode_id].meaning.items()
        }

    def find_roles_by_episode(self, entry: ConceptEntry) -> dict[str, list[str]]:
        """Return the roles that `entry` fills, for each episode in which it fills any."""
        roles_by_episode = {}
        for episode_id, annotation in self.annotations.items():
            roles = [
                role for role, concept in annotation.meaning.items() if entry.matches_role(role, concept)
            ]
            if roles:
                roles_by_episode[episode_id] = roles
        return roles_by_episode

    def rename_concept(self, target: ConceptEntry, name: str) -> ConceptRegistry:
        """Return a registry in which `target` is called `name`."""
        entries = [entry.with_name(name) if entry == target else entry for entry in self.entries]
        return replace(self, entries=entries)

    def merge_concepts(self, source: ConceptEntry, target: ConceptEntry) -> ConceptRegistry:
        """Return a registry in which the aliases and episodes of `source` belong to `target`."""
        merged = replace(target, aliases=[*target.aliases, *source.aliases], label_aliases=())
        entries = [merged if entry == target else entry for entry in self.entries if entry != source]
        annotations = {}
        for episode_id, annotation in self.annotations.items():
            meaning = {
                role: target.id if source.matches_role(role, concept_id) else concept_id
                for role, concept_id in annotation.meaning.items()
            }
            annotations[episode_id] = replace(annotation, meaning=meaning)
        return replace(self, entries=entries, annotations=annotations)

    def remove_label_aliases(self) -> ConceptRegistry:
        """Return a registry without the names that labels gave to discovered concepts."""
        return replace(self, entries=[entry.without_labels() for entry in self.entries])

    def remove_concepts(self, removed: Collection[ConceptEntry]) -> ConceptRegistry:
        """Return a registry without the `removed` entries."""
        return replace(self, entries=[entry for entry in self.entries if entry not in removed])

    def match_keys(
        self, meanings: Mapping[str, Meaning], candidates: Iterable[ConceptEntry]
    ) -> dict[ConceptRef, ConceptEntry]:
        """Match new keys to concepts, one to one, by the episodes that they share.

        Args:
            meanings: By episode id, with the new keys.
            candidates: The entries that may be matched.

        Returns:
            The entry of each key that is not an alias, and shares with it at least half the episodes of the
            smaller of the two.
        """
        unmatched = {(entry.kind, entry.id): entry for entry in candidates}
        overlaps: Counter[tuple[ConceptRef, ConceptRef]] = Counter()
        sizes: Counter[ConceptRef] = Counter()
        for episode_id in meanings.keys() & self.annotations.keys():
            for role, key in meanings[episode_id].items():
                new = get_concept_kind(role), key
                old = get_concept_kind(role), self.annotations[episode_id].meaning.get(role, "")
                sizes.update({new, old})
                if old in unmatched and not self.find_entry(*new):
                    overlaps[new, old] += 1
        # When two concepts merge, the one that a user named keeps its id.
        ranked_pairs = sorted(
            (not unmatched[old].has_user_alias, -overlap, new, old)
            for (new, old), overlap in overlaps.items()
            if 2 * overlap >= min(sizes[new], sizes[old])
        )
        matches: dict[ConceptRef, ConceptEntry] = {}
        for _, _, new, old in ranked_pairs:
            if new not in matches and old in unmatched:
                matches[new] = unmatched.pop(old)
        return matches

    def apply_full_training(
        self,
        annotations: Mapping[str, EpisodeAnnotation],
        keys: Collection[ConceptRef],
        labels_by_key: Mapping[ConceptRef, str] | None = None,
    ) -> ConceptRegistry:
        """Return the registry for models that were trained from scratch, with ids as labels.

        Args:
            annotations: Those of all episodes, with meanings that hold keys.
            keys: Every key of the new models. New concepts get their ids in this order.
            labels_by_key: The labels that name discovered keys.
        """
        labels = {(kind, key): (labels_by_key or {}).get((kind, key), key) for kind, key in keys}
        matches = {key: entry for key, label in labels.items() if (entry := self.find_entry(key[0], label))}
        meanings = {
            episode_id: {
                role: key
                for role, key in annotation.meaning.items()
                if (get_concept_kind(role), key) not in matches
            }
            for episode_id, annotation in annotations.items()
        }
        candidates = (
            entry for entry in self.entries if entry.is_discovered and entry not in matches.values()
        )
        matches |= self.match_keys(meanings, candidates)
        entries = []
        for (kind, key), label in sorted(labels.items()):
            entry = matches.get((kind, key))
            if not is_discovered_key(label):
                entry = entry.with_label(label) if entry else _create_entry(kind, label, is_discovered=False)
            if entry:
                entries.append(replace(entry, key=key))
        for entry in self.entries:
            if entry.has_user_alias and entry not in matches.values():
                entries.append(replace(entry, key=""))
        registry = ConceptRegistry(entries, last_id_numbers=self.last_id_numbers)
        return replace(registry.apply_incremental_training(annotations, keys), incremental_count=0)

    def apply_incremental_training(
        self, annotations: Mapping[str, EpisodeAnnotation], keys: Collection[ConceptRef]
    ) -> ConceptRegistry:
        """Return the registry for the same models, updated with more episodes.

        Args:
            annotations: Those of the added episodes, with meanings that hold keys.
            keys: The keys in use. New concepts get their ids in this order.
        """
        entries = {(entry.kind, entry.key or entry.id): entry for entry in self.entries}
        last_id_numbers = dict(self.last_id_numbers)
        reserved = self._entries_by_alias.keys() | {(kind, normalize_name(key)) for kind, key in keys}

        def issue_id(kind: str) -> str:
            while True:
                last_id_numbers[kind] = last_id_numbers.get(kind, 0) + 1
                concept_id = f"{kind}-{last_id_numbers[kind]}"
                if (kind, concept_id) not in reserved:
                    return concept_id

        for kind, key in keys:
            if (kind, key) not in entries:
                new_id = issue_id(kind) if is_discovered_key(key) else key
                entries[kind, key] = _create_entry(kind, new_id, is_discovered=is_discovered_key(key))
            entries[kind, key] = replace(entries[kind, key], key=key)
        all_annotations = dict(self.annotations)
        for episode_id, annotation in annotations.items():
            meaning = {
                role: entries[get_concept_kind(role), key].id for role, key in annotation.meaning.items()
            }
            all_annotations[episode_id] = replace(annotation, meaning=meaning)
        incremental_count = self.incremental_count + len(annotations)
        return ConceptRegistry(list(entries.values()), all_annotations, last_id_numbers, incremental_count)


def _create_entry(kind: str, concept_id: str, *, is_discovered: bool) -> ConceptEntry:
    return ConceptEntry(kind, concept_id, concept_id, [normalize_name(concept_id)], is_discovered)
