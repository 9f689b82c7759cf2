"""The role classifier's outputs, and which detectors each of them uses."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, permutations

import numpy as np

from showsay.arrays import Bools, Ints
from showsay.domain.meaning import Reading, is_discovered_key, normalize_name

_MAX_CHAIN_LENGTH = 8
_MIN_SENTENCE_ROLE_FRACTION = 0.7  # of utterances, which fill it
_MAX_GROUP_SIZE = 3  # the number of orders is factorial in it


@dataclass(frozen=True, eq=False)
class OutputLayout:
    """C outputs in R roles. The roles of one group share their words, and are decoded together."""

    outputs: Sequence[Sequence[str]]  # a role and a concept each
    groups: Sequence[Sequence[Sequence[int]]]  # each group's possible orders of role indices
    sentence_roles: Sequence[str]  # may be a property of the whole sentence, as an intent or a split verb is

    @cached_property
    def roles(self) -> list[str]:
        return sorted({role for role, _ in self.outputs})

    @cached_property
    def output_roles(self) -> Ints:
        return np.array([self.roles.index(role) for role, _ in self.outputs])

    @cached_property
    def is_sentence_output(self) -> Bools:
        return np.array([role in self.sentence_roles for role, _ in self.outputs])

    @cached_property
    def orders(self) -> list[Sequence[int]]:
        """The S orders of all groups."""
        return [order for group in self.groups for order in group]

    @cached_property
    def order_groups(self) -> Ints:
        return np.repeat(np.arange(len(self.groups)), list(map(len, self.groups)))

    @cached_property
    def role_groups(self) -> Ints:
        groups = {role: index for index, group in enumerate(self.groups) for role in set().union(*group)}
        return np.array([groups[role] for role in range(len(self.roles))])

    @cached_property
    def chains(self) -> list[list[int]]:
        """Each output's detectors, one for each word of its label. The first R are the roles' contexts."""
        detectors: dict[str, int] = {}
        return [
            [detectors.setdefault(word, len(self.roles) + len(detectors)) for word in _split_label(concept)]
            for _, concept in self.outputs
        ]

    @property
    def detector_count(self) -> int:
        return max(map(max, self.chains)) + 1

    def match_outputs(self, label: Reading) -> list[bool]:
        """Return whether `label` allows each output."""
        return [
            role in label.open_roles or label.meaning.get(role) == concept for role, concept in self.outputs
        ]

    def match_orders(self, label: Reading) -> list[bool]:
        """Return whether each order has all the roles of its group that `label` fills."""
        filled = {self.roles.index(role) for role in label.meaning}
        return [filled & set().union(*group) <= set(order) for group in self.groups for order in group]


def build_output_layout(
    labels: Sequence[Reading], entries: Collection[tuple[str, str]], family_by_role: Mapping[str, int]
) -> OutputLayout:
    """Return the layout for training on `labels`.

    Args:
        labels: What each training utterance means.
        entries: Further roles and concepts to recognize, whose words `labels` have in other roles.
        family_by_role: Roles of one family share their words.
    """
    outputs = sorted({*entries, *(entry for label in labels for entry in label.meaning.items())})
    roles = sorted({role for role, _ in outputs})
    groups = []
    for group in _group_roles(roles, family_by_role):
        subsets = [
            subset
            for size in range(len(group) + 1)
            for subset in combinations(group, size)
            if size == len(group) or any(_is_filled_as(label, group, subset) for label in labels)
        ]
        groups.append([order for subset in subsets for order in permutations(map(roles.index, subset))])
    sentence_roles = [
        role
        for role, *others in _group_roles(roles, family_by_role)
        if not others and np.mean([role in label.meaning for label in labels]) >= _MIN_SENTENCE_ROLE_FRACTION
    ]
    return OutputLayout(outputs, groups, sentence_roles)


def _group_roles(roles: Sequence[str], family_by_role: Mapping[str, int]) -> Iterator[list[str]]:
    for family in dict.fromkeys(family_by_role[role] for role in roles):
        members = [role for role in roles if family_by_role[role] == family]
        yield from [members] if len(members) <= _MAX_GROUP_SIZE else ([role] for role in members)


def _is_filled_as(label: Reading, group: Sequence[str], subset: Sequence[str]) -> bool:
    return all(role in label.open_roles or (role in label.meaning) == (role in subset) for role in group)


def _split_label(concept: str) -> list[str]:
    words = re.findall(r"[^\s_]+", normalize_name(concept))
    if is_discovered_key(concept) or not 1 < len(words) <= _MAX_CHAIN_LENGTH:
        return [normalize_name(concept)]
    return words
