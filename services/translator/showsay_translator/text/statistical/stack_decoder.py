"""Phrase-based beam search: one stack for each number of source tokens translated (Koehn, 2004)."""

import heapq
import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from showsay_translator.text.corpus import END, START, Sentence
from showsay_translator.text.statistical.features import DISTORTION, NEXT, PREVIOUS
from showsay_translator.text.statistical.hypergraph import Edge, Node, create_root_node
from showsay_translator.text.statistical.rule_extraction import DISCONTINUOUS, MONOTONE, SWAP
from showsay_translator.text.statistical.rule_scorer import RuleScorer, TranslationOption

type Chart = list[list[tuple[int, list[TranslationOption]]]]  # by start: each stop that has options, in order


class State(NamedTuple):
    covered: int  # a bit for each source token
    start: int  # of the last phrase
    stop: int
    history: Sentence
    # The last phrase's log probabilities for the orientation of the next.
    next_orientations: tuple[float, ...]


def decode_with_stacks(source: Sentence, scorer: RuleScorer) -> Node:
    """Return the goal node of the pruned hypergraph of `source`'s derivations under `scorer`."""
    length, search, weights = len(source), scorer.search, scorer.weights
    chart = _collect_options(source, scorer)
    get_future_score = _build_future_score_function(chart)
    stacks: list[dict[State, Node]] = [{} for _ in range(length + 1)]
    stacks[0][State(0, 0, 0, (START,), (0.0, 0.0, 0.0))] = create_root_node()
    thresholds = [-math.inf] * (length + 1)

    def estimate_future_score(covered: int, stop: int) -> float:
        """Return the uncovered tokens' best score, plus the jump to them (Moore and Quirk, 2007)."""
        return get_future_score(covered) + weights[DISTORTION] * abs(stop - _find_first_gap(covered))

    for covered_count in range(length):
        ranked = [
            (node.score + estimate_future_score(state.covered, state.stop), state, node)
            for state, node in stacks[covered_count].items()
        ]
        best_score = max((entry[0] for entry in ranked), default=-math.inf)
        for estimated_score, state, node in heapq.nlargest(
            search.beam_size, ranked, key=lambda entry: entry[0]
        ):
            # The best hypothesis is always expanded.
            if estimated_score < min(thresholds[covered_count], best_score):
                break
            gap = _find_first_gap(state.covered)
            for start in range(gap, min(length, gap + search.max_distance + 1)):
                jump = abs(start - state.stop)
                for stop, options in chart[start]:
                    span_mask = (1 << stop) - (1 << start)
                    # A phrase may leave a gap behind only while the gap stays within reach.
                    if span_mask & state.covered or (start > gap and stop - gap > search.max_distance):
                        break
                    covered, next_count = state.covered | span_mask, covered_count + stop - start
                    if jump == 0:
                        orientation = MONOTONE
                    elif stop == state.start:
                        orientation = SWAP
                    else:
                        orientation = DISCONTINUOUS
                    reordering_score = (
                        weights[DISTORTION] * jump
                        + weights[NEXT + orientation] * state.next_orientations[orientation]
                    )
                    base_score = node.score + estimate_future_score(covered, stop)
                    for option_estimate, score, rule in options:
                        if base_score + reordering_score + option_estimate < thresholds[next_count]:
                            break
                        lm_score, history = scorer.score_extension(state.history, rule.target)
                        edge_score = (
                            reordering_score
                            + score
                            + lm_score
                            + weights[PREVIOUS + orientation] * rule.orientations[orientation]
                        )
                        thresholds[next_count] = max(
                            thresholds[next_count], base_score + edge_score - search.score_margin
                        )
                        features = (
                            (DISTORTION, jump),
                            (NEXT + orientation, state.next_orientations[orientation]),
                            (PREVIOUS + orientation, rule.orientations[orientation]),
                        )
                        next_state = State(covered, start, stop, history, rule.orientations[3:])
                        edge = Edge(edge_score, (-1, *rule.target), (node,), rule, features)
                        stacks[next_count].setdefault(next_state, Node(-math.inf, [])).add_edge(
                            node.score + edge_score, edge
                        )
    return _connect_goal(stacks[length], length, scorer)


def _connect_goal(stack: dict[State, Node], length: int, scorer: RuleScorer) -> Node:
    goal = Node(-math.inf, [])
    for state, node in stack.items():
        orientation = MONOTONE if state.stop == length else DISCONTINUOUS
        features = (
            (DISTORTION, length - state.stop),
            (NEXT + orientation, state.next_orientations[orientation]),
        )
        edge_score = scorer.score_extension(state.history, (END,))[0] + sum(
            scorer.weights[index] * value for index, value in features
        )
        goal.add_edge(node.score + edge_score, Edge(edge_score, (-1,), (node,), None, features))
    return goal


def _find_first_gap(covered: int) -> int:
    """Return the index of the lowest zero bit of `covered`."""
    return (~covered & (covered + 1)).bit_length() - 1


def _collect_options(source: Sentence, scorer: RuleScorer) -> Chart:
    chart: Chart = []
    for start, token in enumerate(source):
        single = sorted(
            [*scorer.find_phrase_options((token,)), scorer.create_skip_option(token)],
            key=lambda option: -option.estimated_score,
        )
        # One token more than the longest rule, since a misrecognized phrase may have an insertion.
        stops = range(start + 2, min(len(source), start + scorer.table.max_source_length + 1) + 1)
        longer = [
            (stop, options) for stop in stops if (options := scorer.find_phrase_options(source[start:stop]))
        ]
        chart.append([(start + 1, single), *longer])
    return chart


def _build_future_score_function(chart: Chart) -> Callable[[int], float]:
    """Return a cached estimator of the best score of the tokens that a coverage mask lacks."""

    @cache
    def get_future_score(covered: int) -> float:
        start = _find_first_gap(covered)
        if start == len(chart):
            return 0.0
        best = -math.inf
        for stop, options in chart[start]:
            span_mask = (1 << stop) - (1 << start)
            if span_mask & covered:
                break
            best = max(best, options[0].estimated_score + get_future_score(covered | span_mask))
        return best

    return get_future_score
