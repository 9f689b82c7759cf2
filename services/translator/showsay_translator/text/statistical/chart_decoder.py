"""Hierarchical decoding: a chart of source spans, filled by cube pruning (Chiang, 2007)."""

import heapq
import math
from collections import defaultdict
from typing import NamedTuple

from showsay_translator.text.corpus import END, START, Sentence
from showsay_translator.text.statistical.features import GLUE
from showsay_translator.text.statistical.hypergraph import Edge, Node, create_root_node, substitute_gaps
from showsay_translator.text.statistical.rule_extraction import FIRST_GAP, SECOND_GAP
from showsay_translator.text.statistical.rule_scorer import RuleScorer, TranslationOption

POPS_PER_ITEM = 2  # many derivations give one output, so a cell pops more items than it keeps

type Span = tuple[int, int]


class Item(NamedTuple):
    node: Node
    output: Sentence  # any of the node's outputs: they share the ends that the language model sees
    lm_score: float  # the language model's part of the score, with nothing before the output


# The rules of one source pattern, and the chart cell in each of its gaps.
type Cube = tuple[list[TranslationOption], list[list[Item]]]
type Match = tuple[Sentence, tuple[Span, ...]]  # the start of a rule's source, and the spans of its gaps


def decode_with_chart(source: Sentence, scorer: RuleScorer) -> Node:
    """Return the goal node of the pruned hypergraph of `source`'s derivations under `scorer`."""
    cells: dict[Span, list[Item]] = {}
    prefixes = scorer.table.gapped_prefixes
    # From the right, so that every gap but a rule's leading one finds its cell filled.
    for start in reversed(range(len(source))):
        matches: defaultdict[int, list[Match]] = defaultdict(list, {start: [((), ())]})
        max_stop = min(len(source), start + scorer.search.max_distance)
        for stop in range(start + 1, max_stop + 1):
            span_matches = matches[stop]
            for pattern, gaps in matches[stop - 1]:
                if (extended := (*pattern, source[stop - 1])) in prefixes:
                    span_matches.append((extended, gaps))
            cubes: list[Cube] = [(scorer.find_phrase_options(source[start:stop]), [])]
            cubes += [
                (scorer.find_gapped_options(pattern), [cells[gap] for gap in gaps])
                for pattern, gaps in span_matches
                if gaps
            ]
            if cell := _run_cube_pruning([cube for cube in cubes if cube[0]], scorer):
                cells[start, stop] = cell
            for pattern, gaps in span_matches:
                extended = (*pattern, SECOND_GAP if gaps else FIRST_GAP)
                if extended in prefixes:
                    for end in range(stop + 1, max_stop + 1):
                        if (stop, end) in cells:
                            matches[end].append((extended, (*gaps, (stop, end))))
            if cell:
                span_matches.append(((FIRST_GAP,), ((start, stop),)))
    return _apply_glue_rules(source, cells, scorer)


def _run_cube_pruning(cubes: list[Cube], scorer: RuleScorer) -> list[Item]:
    """Return a span's best items, best first. A corner is a rule's rank and then each gap's."""
    heap = [
        (
            -options[0].estimated_score - sum([cell[0].node.score for cell in cells]),
            index,
            (0,) * (1 + len(cells)),
        )
        for index, (options, cells) in enumerate(cubes)
    ]
    heapq.heapify(heap)
    queued = set()
    items: dict[tuple[Sentence, Sentence], Item] = {}
    context_length = scorer.language_model.order - 1
    threshold = -math.inf
    for _ in range(POPS_PER_ITEM * scorer.search.beam_size):
        if not heap or -heap[0][0] < threshold:
            break
        cost, index, corner = heapq.heappop(heap)
        options, cells = cubes[index]
        option = options[corner[0]]
        parts = [cell[rank] for cell, rank in zip(cells, corner[1:], strict=True)]
        output = substitute_gaps(option.rule.target, [part.output for part in parts])
        lm_score = scorer.score_extension((), output)[0]
        edge_score = option.score + lm_score - sum([part.lm_score for part in parts])
        score = edge_score + sum([part.node.score for part in parts])
        threshold = max(threshold, score - scorer.search.score_margin)
        lm_state = output[:context_length], output[-context_length:]
        item = items.setdefault(lm_state, Item(Node(score, []), output, lm_score))
        item.node.add_edge(
            score, Edge(edge_score, option.rule.target, tuple(part.node for part in parts), option.rule, ())
        )
        for axis, rank in enumerate(corner):
            neighbor = (*corner[:axis], rank + 1, *corner[axis + 1 :])
            if rank + 1 < len(cells[axis - 1] if axis else options) and (index, neighbor) not in queued:
                queued.add((index, neighbor))
                if axis:
                    loss = cells[axis - 1][rank].node.score - cells[axis - 1][rank + 1].node.score
                else:
                    loss = option.estimated_score - options[rank + 1].estimated_score
                heapq.heappush(heap, (cost + loss, index, neighbor))
    return sorted(items.values(), key=lambda item: -item.node.score)[: scorer.search.beam_size]


def _apply_glue_rules(source: Sentence, cells: dict[Span, list[Item]], scorer: RuleScorer) -> Node:
    """Return the goal node, after concatenating `cells` from left to right with optional skips."""
    search, glue = scorer.search, scorer.weights[GLUE]
    beams: list[list[tuple[Sentence, Node]]] = [[((START,), create_root_node())]]
    for stop in range(1, len(source) + 1):
        nodes: dict[Sentence, Node] = {}
        _, penalty, rule = scorer.create_skip_option(source[stop - 1])
        for history, left in beams[-1]:
            nodes[history] = Node(left.score + penalty, [Edge(penalty, (-1,), (left,), rule, ())])
        threshold = beams[-1][0][1].score + penalty - search.score_margin
        for start in range(max(0, stop - search.max_distance), stop):
            for right, output, lm_score in cells.get((start, stop), ()):
                for history, left in beams[start]:
                    if left.score + right.score + glue < threshold:
                        break
                    joined_lm_score, next_history = scorer.score_extension(history, output)
                    edge_score = glue + joined_lm_score - lm_score
                    score = left.score + right.score + edge_score
                    threshold = max(threshold, score - search.score_margin)
                    edge = Edge(edge_score, (-1, -2), (left, right), None, ((GLUE, 1),))
                    nodes.setdefault(next_history, Node(score, [])).add_edge(score, edge)
        beams.append(heapq.nlargest(search.beam_size, nodes.items(), key=lambda entry: entry[1].score))
    goal = Node(-math.inf, [])
    for history, node in beams[-1]:
        edge_score = scorer.score_extension(history, (END,))[0]
        goal.add_edge(node.score + edge_score, Edge(edge_score, (-1,), (node,), None, ()))
    return goal
