"""The hypergraph of derivations that both decoders build, and its n-best extraction."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats
from showsay_translator.text.corpus import Sentence
from showsay_translator.text.statistical.features import FEATURE_NAMES, RULE_FEATURE_COUNT
from showsay_translator.text.statistical.rule_table import Rule


class Edge(NamedTuple):
    score: float  # of this step alone
    target: Sentence  # -1 stands for the output of the first tail, and -2 for that of the second
    tails: tuple[Node, ...]
    rule: Rule | None
    features: tuple[tuple[int, float], ...]  # by index; beside the rule's, and without the language model


@dataclass(slots=True, eq=False)
class Node:
    """Recombined partial translations, which have the same decoder state."""

    score: float  # of the best derivation
    edges: list[Edge]

    def add_edge(self, score: float, edge: Edge) -> None:
        """Add an incoming `edge`, whose best derivation has the total `score`."""
        self.score = max(self.score, score)
        self.edges.append(edge)


class Derivation(NamedTuple):
    score: float
    output: Sentence
    edge: Edge
    parts: tuple[Derivation, ...]

    def compute_features(self) -> Floats:
        """Return the sum of the edges' feature vectors, without the language model."""
        total = np.zeros(len(FEATURE_NAMES))
        pending = [self]
        while pending:
            _, _, edge, parts = pending.pop()
            pending += parts
            if edge.rule:
                total[:RULE_FEATURE_COUNT] += edge.rule.features
            for index, value in edge.features:
                total[index] += value
        return total


def create_root_node() -> Node:
    """Return the empty translation that a sentence starts from."""
    return Node(0.0, [Edge(0.0, (), (), None, ())])


def substitute_gaps(target: Sentence, outputs: Sequence[Sentence]) -> Sentence:
    """Return `target` with each gap symbol replaced by its element of `outputs`."""
    filled: list[int] = []
    for symbol in target:
        if symbol < 0:
            filled += outputs[-1 - symbol]
        else:
            filled.append(symbol)
    return tuple(filled)


def extract_best_derivations(goal: Node, count: int) -> list[Derivation]:
    """Return `goal`'s `count` best derivations with distinct outputs (Huang and Chiang, 2005)."""
    rankings: dict[Node, _NodeRanking] = {}
    derivations = (_get_nth_derivation(goal, rank, rankings) for rank in range(count))
    return [derivation for derivation in derivations if derivation]


class _NodeRanking:
    """One node's derivations so far, and the candidates for its next: an edge and a rank for each tail."""

    def __init__(self, edges: Iterable[Edge]) -> None:
        self.derivations: list[Derivation] = []
        self.outputs: set[Sentence] = set()
        self.queued: set[tuple[int, tuple[int, ...]]] = set()
        self.last_popped: tuple[int, tuple[int, ...]] | None = None
        self.heap = [
            (-edge.score - sum([tail.score for tail in edge.tails]), index, (0,) * len(edge.tails))
            for index, edge in enumerate(edges)
        ]
        heapq.heapify(self.heap)


def _get_nth_derivation(node: Node, rank: int, rankings: dict[Node, _NodeRanking]) -> Derivation | None:
    if node not in rankings:
        rankings[node] = _NodeRanking(node.edges)
    ranking = rankings[node]
    while len(ranking.derivations) <= rank:
        if ranking.last_popped:
            index, ranks = ranking.last_popped
            ranking.last_popped = None
            for tail_index in range(len(ranks)):
                next_ranks = (*ranks[:tail_index], ranks[tail_index] + 1, *ranks[tail_index + 1 :])
                if (index, next_ranks) not in ranking.queued:
                    ranking.queued.add((index, next_ranks))
                    if parts := _get_tail_derivations(node.edges[index], next_ranks, rankings):
                        score = node.edges[index].score + sum([part.score for part in parts])
                        heapq.heappush(ranking.heap, (-score, index, next_ranks))
        if not ranking.heap:
            return None
        cost, index, ranks = heapq.heappop(ranking.heap)
        ranking.last_popped = index, ranks
        parts = _get_tail_derivations(node.edges[index], ranks, rankings)
        output = substitute_gaps(node.edges[index].target, [part.output for part in parts])
        if output not in ranking.outputs:
            ranking.outputs.add(output)
            ranking.derivations.append(Derivation(-cost, output, node.edges[index], parts))
    return ranking.derivations[rank]


def _get_tail_derivations(
    edge: Edge, ranks: tuple[int, ...], rankings: dict[Node, _NodeRanking]
) -> tuple[Derivation, ...]:
    """Return the derivations of `edge`'s tails at `ranks`, or () if a tail has too few."""
    parts = []
    for tail, rank in zip(edge.tails, ranks, strict=True):
        if (part := _get_nth_derivation(tail, rank, rankings)) is None:
            return ()
        parts.append(part)
    return tuple(parts)
