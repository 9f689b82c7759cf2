"""Word alignment of a parallel corpus, and extraction of consistent phrase pairs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats, Ints
from showsay_translator.text.corpus import UNKNOWN, Pair, Progress

type Links = list[tuple[int, int]]  # (source position, target position), sorted


@dataclass(frozen=True)
class AlignmentConfig:
    """Heuristic values; no tuning data is recorded for them."""

    lexical_iterations: int = 4
    hmm_iterations: int = 5
    null_probability: float = 0.05  # the prior probability that a token translates nothing
    # Half of Dyer et al.'s (2013), so that other word orders can still be found.
    diagonal_tension: float = 2.0
    pseudocount: float = 0.01  # keeps rare tokens from explaining whole sentences (Moore, 2004)
    jump_smoothing: float = 0.02
    disagreement_weight: float = 0.1  # the weight left to a link that the other direction rules out


CONFIG = AlignmentConfig()


_NEIGHBOR_OFFSETS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


class PhraseSpan(NamedTuple):
    """A half-open source range and target range, with no link from inside one to outside the other."""

    source_start: int
    source_stop: int
    target_start: int
    target_stop: int


def align_corpus(pairs: Sequence[Pair], progress: Progress) -> list[Links]:
    """Return each pair's symmetrized links. `progress` is called with the fraction completed."""
    forward = _compute_posteriors(pairs, lambda fraction: progress(fraction / 2))
    backward = _compute_posteriors(
        [(target, source) for source, target in pairs], lambda fraction: progress(0.5 + fraction / 2)
    )
    return [
        grow_diag_final_and(
            [(i, j) for j, i in _select_links(forward_posterior, backward_posterior)],
            _select_links(backward_posterior, forward_posterior),
        )
        for forward_posterior, backward_posterior in zip(forward, backward, strict=True)
    ]


def grow_diag_final_and(forward: Links, backward: Links) -> Links:
    """Grow the intersection of `forward` and `backward` towards their union (Koehn et al., 2005)."""
    union = {*forward, *backward}
    links = sorted(set(forward) & set(backward))
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add_link(i: int, j: int) -> None:
        links.append((i, j))
        sources.add(i)
        targets.add(j)

    for i, j in links:  # visits the links added on the way too
        for di, dj in _NEIGHBOR_OFFSETS:
            if (i + di, j + dj) in union and (i + di not in sources or j + dj not in targets):
                add_link(i + di, j + dj)
    for i, j in (*forward, *backward):
        if i not in sources and j not in targets:
            add_link(i, j)
    return sorted(links)


def extract_phrase_spans(links: Links, source_length: int, max_length: int) -> list[PhraseSpan]:
    """Return the consistent phrase pairs (Koehn et al., 2003) with a link on each edge, in source order.

    Args:
        links: One sentence pair's alignment.
        source_length: Its number of source tokens.
        max_length: The maximum number of source tokens in a phrase.
    """
    linked_targets: list[list[int]] = [[] for _ in range(source_length)]
    for i, j in links:
        linked_targets[i].append(j)
    max_target_position = max((j for _, j in links), default=0)
    prefix_link_counts = [0] * (max_target_position + 2)  # the links left of each target position
    for _, j in links:
        for position in range(j + 1, len(prefix_link_counts)):
            prefix_link_counts[position] += 1
    spans = []
    for start in range(source_length):
        if not linked_targets[start]:
            continue
        target_start, target_stop, link_count = len(prefix_link_counts), 0, 0
        for i in range(start, min(start + max_length, source_length)):
            if linked_targets[i]:
                target_start = min(target_start, linked_targets[i][0])
                target_stop = max(target_stop, linked_targets[i][-1] + 1)
                link_count += len(linked_targets[i])
                if prefix_link_counts[target_stop] - prefix_link_counts[target_start] == link_count:
                    spans.append(PhraseSpan(start, i + 1, target_start, target_stop))
    return spans


def _select_links(posterior: Floats, opposite: Floats) -> Links:
    """Link each row of a (J, I) posterior to a column, weighted by the opposite (I, J) posterior."""
    columns = (posterior * (opposite.T + CONFIG.disagreement_weight)).argmax(1)
    return [(row, int(columns[row])) for row in np.flatnonzero(posterior.sum(1) > 0.5).tolist()]


def _compute_posteriors(pairs: Sequence[Pair], progress: Progress) -> list[Floats]:
    """Return each pair's (J, I) posteriors that target token j is aligned to source token i.

    Expectation maximisation, first of a lexical model and then of an HMM (Vogel et al., 1996).
    Pairs of equal lengths are batched.
    """
    shapes = defaultdict(list)
    for index, (source, target) in enumerate(pairs):
        shapes[len(source), len(target)].append(index)
    cells, source_tokens, target_size = _index_cooccurrences(pairs, list(shapes.values()))
    lexicon = np.ones(len(source_tokens))
    max_jump = max(length for length, _ in shapes) + 1
    jumps = np.ones(2 * max_jump + 1)
    posteriors: dict[int, Floats] = {}
    iteration_count = CONFIG.lexical_iterations + CONFIG.hmm_iterations
    for iteration in range(iteration_count):
        counts, jump_counts = np.zeros_like(lexicon), np.zeros_like(jumps)
        for ((length, target_length), indices), cell in zip(shapes.items(), cells, strict=True):
            non_null = (1 - CONFIG.null_probability) * lexicon[cell[..., 1:]]
            emissions = non_null + CONFIG.null_probability * lexicon[cell[..., :1]]  # (B, J, I)
            # The HMM starts before the first token and ends after the last: (I + 1, I + 1).
            distances = max_jump + np.arange(length + 1) - np.arange(-1, length)[:, None]
            if iteration < CONFIG.lexical_iterations:
                target_positions = (np.arange(target_length)[:, None] + 0.5) / target_length
                offsets = target_positions - (np.arange(length) + 0.5) / length
                states = emissions * np.exp(-CONFIG.diagonal_tension * np.abs(offsets))
                states /= states.sum(2, keepdims=True)
            else:
                states, expected_jumps = _run_forward_backward(emissions, jumps[distances])
                np.add.at(jump_counts, distances, expected_jumps)
            linked = states * non_null / emissions
            np.add.at(counts, cell[..., 1:], linked)
            np.add.at(counts, cell[..., 0], (states - linked).sum(2))
            posteriors.update(zip(indices, linked, strict=True))
        totals = np.bincount(source_tokens, counts)[source_tokens]
        lexicon = (counts + CONFIG.pseudocount) / (totals + CONFIG.pseudocount * target_size)
        if iteration >= CONFIG.lexical_iterations:
            jumps = jump_counts / jump_counts.sum() + CONFIG.jump_smoothing / len(jumps)
        progress((iteration + 1) / iteration_count)
    return [posteriors[index] for index in range(len(pairs))]


def _index_cooccurrences(pairs: Sequence[Pair], groups: list[list[int]]) -> tuple[list[Ints], Ints, int]:
    """Index the co-occurring token pairs, so that the lexicon is sparse.

    Returns each group's (B, J, 1 + I) indices, the null source first; each index's source token;
    and the size of the target vocabulary.
    """
    size = 1 + max(max(target) for _, target in pairs)
    keys = [
        size * np.array([(UNKNOWN, *pairs[index][0]) for index in group])[:, None, :]
        + np.array([pairs[index][1] for index in group])[:, :, None]
        for group in groups
    ]
    distinct = np.unique(np.concatenate([key.ravel() for key in keys]))
    return [np.searchsorted(distinct, key) for key in keys], distinct // size, size


def _run_forward_backward(emissions: Floats, jumps: Floats) -> tuple[Floats, Floats]:
    """Return the (B, J, I) state posteriors, and the (I + 1, I + 1) expected jump counts."""
    jumps = jumps / jumps.sum(1, keepdims=True)
    initial, transitions, final = jumps[0, :-1], jumps[1:, :-1], jumps[1:, -1]
    steps = emissions.shape[1]
    forward, backward = np.empty_like(emissions), np.empty_like(emissions)
    for j in range(steps):
        unnormalized = (forward[:, j - 1] @ transitions if j else initial) * emissions[:, j]
        forward[:, j] = unnormalized / unnormalized.sum(1, keepdims=True)
    backward[:, -1] = final
    expected_jumps = np.zeros_like(jumps)
    for j in range(steps - 2, -1, -1):
        forward_term = backward[:, j + 1] * emissions[:, j + 1]
        backward_term = forward_term @ transitions.T
        total = (forward[:, j] * backward_term).sum(1, keepdims=True)
        backward[:, j] = backward_term / total
        expected_jumps[1:, :-1] += transitions * ((forward[:, j] / total).T @ forward_term)
    states = forward * backward
    states /= states.sum(2, keepdims=True)
    expected_jumps[0, :-1], expected_jumps[1:, -1] = states[:, 0].sum(0), states[:, -1].sum(0)
    return states, expected_jumps
