"""Separates words from adjacent particles, so that a word has the same template in every role."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import MOTION, OBJECT, get_concept_kind
from showsay_translator.grounded.acoustic.filler_model import FillerModel
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import MAX_SPAN_FRAMES, Token, compute_gap_mask
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment


@dataclass(frozen=True)
class BoundaryRefinementConfig:
    """Tuned on GRID and on simulated speech in five languages.

    A frame's filler ratio is its similarity to the fillers over its similarity to its word's other tokens.
    """

    max_peer_tokens: int = 12
    filler_ratio_threshold: float = 0.72
    # Above this, as with MFCCs, words and fillers are not separable, and nothing is trimmed.
    max_median_filler_ratio: float = 0.65
    filler_majority: float = 0.7
    min_tokens_per_role: int = 2
    shared_similarity_ratio: float = 0.72  # of a token's median similarity to its word in other roles
    max_growth_frames: int = 4  # per iteration
    min_retained_fraction: float = 0.3


CONFIG = BoundaryRefinementConfig()

_PROFILE_PHASES = np.linspace(0, 1, 13)


class _Occurrence(NamedTuple):
    utterance_index: int
    token: Token


def refine_boundaries(
    alignment: CorpusAlignment,
    utterances: Sequence[ProjectedUtterance],
    is_optional_role: Callable[[int, str], bool],
) -> CorpusAlignment:
    """Trim the edges of tokens that resemble filler, and drop optional tokens that are mostly filler.

    Args:
        alignment: The alignment to refine.
        utterances: The utterances that it aligns.
        is_optional_role: Given an utterance's index and a role, whether that role may be unspoken.
    """
    filler_model = FillerModel.fit(utterances, alignment.sentences)
    occurrences_by_word: dict[int, list[_Occurrence]] = defaultdict(list)
    for location, word, token in alignment.iter_tokens():
        # A slot's value is labeled whole, and trimming would lose its ending, as in "dark roast".
        if get_concept_kind(alignment.vocabulary.get_role(token.entry)) in {OBJECT, MOTION}:
            occurrences_by_word[word].append(_Occurrence(location.utterance_index, token))
    ratios_by_word = {
        word: _compute_filler_ratios(occurrences, utterances, filler_model)
        for word, occurrences in occurrences_by_word.items()
    }
    all_ratios = [ratios for word_ratios in ratios_by_word.values() for ratios in word_ratios]
    if not all_ratios or np.median(np.concatenate(all_ratios)) > CONFIG.max_median_filler_ratio:
        return alignment
    replacements: dict[_Occurrence, Token | None] = {}
    for word, occurrences in occurrences_by_word.items():
        role_counts = Counter(token.entry for _, token in occurrences).values()
        if sum(count >= CONFIG.min_tokens_per_role for count in role_counts) > 1:
            replacements.update(_find_role_invariant_spans(occurrences, utterances, alignment))
        filler_profiles = []
        for occurrence, ratios in zip(occurrences, ratios_by_word[word], strict=True):
            is_filler = ratios > CONFIG.filler_ratio_threshold
            role = alignment.vocabulary.get_role(occurrence.token.entry)
            if is_filler.mean() > CONFIG.filler_majority and is_optional_role(
                occurrence.utterance_index, role
            ):
                replacements[occurrence] = None
            filler_profiles.append(np.interp(_PROFILE_PHASES, np.linspace(0, 1, len(is_filler)), is_filler))
        word_phases = _PROFILE_PHASES[np.mean(filler_profiles, axis=0) < CONFIG.filler_majority]
        if len(word_phases) and word_phases[-1] - word_phases[0] >= CONFIG.min_retained_fraction:
            for occurrence in occurrences:
                token = occurrence.token
                offsets = np.rint(word_phases[[0, -1]] * (token.length - 1))
                first, last = (token.start + offsets).astype(int).tolist()
                replacements.setdefault(occurrence, replace(token, start=first, stop=last + 1))
    return _apply_replacements(alignment, replacements)


def _apply_replacements(
    alignment: CorpusAlignment, replacements: Mapping[_Occurrence, Token | None]
) -> CorpusAlignment:
    utterances = []
    for index, utterance in enumerate(alignment.utterances):
        tokens: list[Token] = []
        for original in utterance.tokens:
            token = replacements.get(_Occurrence(index, original), original)
            if token is None:
                continue
            # Two neighbors may have grown into the same gap.
            start = max(token.start, tokens[-1].stop) if tokens else token.start
            if start < token.stop:
                tokens.append(replace(token, start=start))
        utterances.append(replace(utterance, tokens=tokens, competitor_scores=[]))
    return replace(alignment, utterances=utterances)


def _compute_filler_ratios(
    occurrences: Sequence[_Occurrence], utterances: Sequence[ProjectedUtterance], filler_model: FillerModel
) -> list[Floats]:
    """Return the filler ratio of each frame of each of one word's occurrences."""
    # Frames trimmed from this word are fillers of its own utterances, and would erode it at each iteration.
    filler_model = filler_model.exclude_utterances([index for index, _ in occurrences])
    token_frames = [utterances[index].unit_frames[token.span] for index, token in occurrences]
    ratios = []
    for position, frames in enumerate(token_frames):
        peers = (token_frames[:position] + token_frames[position + 1 :])[-CONFIG.max_peer_tokens :]
        peer_similarities = (frames @ np.concatenate(peers).T).max(axis=1, initial=1e-3) if peers else 1
        ratios.append(filler_model.compute_similarities(frames) / peer_similarities)
    return ratios


def _find_role_invariant_spans(
    occurrences: Sequence[_Occurrence], utterances: Sequence[ProjectedUtterance], alignment: CorpusAlignment
) -> Iterator[tuple[_Occurrence, Token]]:
    """Particles change with the role, so a word is the part that its tokens in different roles share.

    This also keeps an ending that other words have too, which the filler model would take for a particle.
    """
    growth = CONFIG.max_growth_frames
    windows = [slice(max(token.start - growth, 0), token.stop + growth) for _, token in occurrences]
    window_frames = [
        utterances[index].unit_frames[window] for (index, _), window in zip(occurrences, windows, strict=True)
    ]
    for occurrence, window, frames in zip(occurrences, windows, window_frames, strict=True):
        index, token = occurrence
        peers = [
            peer
            for peer, other in zip(window_frames, occurrences, strict=True)
            if other.token.entry != token.entry
        ]
        similarities = np.zeros(len(utterances[index].frames))
        similarities[window] = np.mean(
            [(frames @ peer.T).max(axis=1) for peer in peers[-CONFIG.max_peer_tokens :]], axis=0
        )
        other_tokens = [other for other in alignment.utterances[index].tokens if other != token]
        is_free = compute_gap_mask(other_tokens, len(similarities))
        is_shared = similarities > CONFIG.shared_similarity_ratio * np.median(similarities[token.span])
        shared_frames = np.flatnonzero(is_free & is_shared & utterances[index].is_audible)
        if not len(shared_frames):
            continue
        refined = replace(token, start=int(shared_frames[0]), stop=int(shared_frames[-1]) + 1)
        if token.length / 2 <= refined.length <= MAX_SPAN_FRAMES and is_free[refined.span].all():
            yield occurrence, refined
