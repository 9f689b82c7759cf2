"""Splits and merges words.

A word whose tokens form distinct clusters is split into synonyms. Acoustically equivalent words are merged,
which also merges their concepts unless labels keep them apart.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from showsay.arrays import Floats, Ints
from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.word_templates import resample_to_states
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment, LocatedToken, TokenLocation
from showsay_translator.grounded.vocabulary import DELETED_CONCEPT, UNKNOWN_CONCEPT, Word


@dataclass(frozen=True)
class RevisionConfig:
    """Tuned on GRID, Speech Commands and simulated speech with synonyms."""

    split_similarity_ratio: float = 0.4  # of the within-word similarity; less similar tokens are two words
    shared_stem_split_ratio: float = 0.72  # of between-cluster to within-cluster similarity
    min_word_tokens: int = 2
    min_split_frames: int = 6  # a shorter word, such as "at", would split by its context
    # A word is redundant if another scores its tokens to within this fraction of its own score,
    max_merge_score_loss: float = 0.2
    min_merge_score_ratio: float = 0.55  # and at this fraction of the other word's own score per frame


CONFIG = RevisionConfig()


def merge_redundant_words(alignment: CorpusAlignment) -> CorpusAlignment:
    """Return `alignment` without the words that others explain, merging the concepts left with no word."""
    targets = _find_merge_targets(alignment)
    old_words = alignment.vocabulary.words
    words = [
        word if targets[index] == index else Word(word.family, DELETED_CONCEPT)
        for index, word in enumerate(old_words)
    ]
    word_counts_by_concept: dict[Word, Counter[int]] = defaultdict(Counter)
    for location, word, _ in alignment.iter_tokens():
        expected_concept = alignment.get_expected_concept(location)
        if expected_concept and old_words[word].concept != UNKNOWN_CONCEPT:
            word_counts_by_concept[Word(old_words[word].family, expected_concept)][int(targets[word])] += 1
    merged_concepts = dict(alignment.merged_concepts)
    attested = {words[index] for index in np.flatnonzero(alignment.count_word_tokens())}
    for source, word_counts in word_counts_by_concept.items():
        if alignment.is_provisional(source.concept) and source not in attested:
            [(most_frequent_word, _)] = word_counts.most_common(1)
            target_concept = words[most_frequent_word].concept
            for earlier_source, concept in merged_concepts.items():
                if Word(earlier_source.family, concept) == source:
                    merged_concepts[earlier_source] = target_concept
            merged_concepts[source] = target_concept
            words = [Word(word.family, DELETED_CONCEPT) if word == source else word for word in words]
    new_words = {
        location: int(targets[word]) for location, word, _ in alignment.iter_tokens() if targets[word] != word
    }
    vocabulary = replace(alignment.vocabulary, words=tuple(words))
    return replace(
        alignment.reassign_tokens(new_words), vocabulary=vocabulary, merged_concepts=merged_concepts
    )


def _find_merge_targets(alignment: CorpusAlignment) -> Ints:
    """Return the word that takes each word's tokens: itself, unless it is redundant."""
    vocabulary, counts = alignment.vocabulary, alignment.count_word_tokens()
    score_sums, frame_counts = np.zeros((len(counts), len(counts))), np.zeros(len(counts))
    for location, word, token in alignment.iter_tokens():
        if competitor_scores := alignment.utterances[location.utterance_index].competitor_scores:
            score_sums[word] += competitor_scores[location.position]
            frame_counts[word] += token.length
    frame_scores = score_sums / frame_counts.clip(1)[:, None]  # [a, b] is for a's tokens under b's template
    is_attested = np.array([word.concept != UNKNOWN_CONCEPT for word in vocabulary.words]) & (counts > 0)
    targets = np.arange(len(counts))
    for word in sorted(np.flatnonzero(is_attested & (frame_counts > 0)).tolist(), key=counts.__getitem__):
        if targets[word] != word:
            continue
        thresholds = np.maximum(
            (1 - CONFIG.max_merge_score_loss) * max(frame_scores[word, word], 0),
            CONFIG.min_merge_score_ratio * frame_scores.diagonal(),
        )
        is_unmerged = targets == np.arange(len(counts))
        is_candidate = is_attested & is_unmerged & (targets != word) & (frame_scores[word] > thresholds)
        if not is_candidate.any():
            continue
        other = int(np.where(is_candidate, frame_scores[word], -np.inf).argmax())
        # A labeled concept keeps its most frequent word, however similar that is to another.
        if alignment.is_provisional(vocabulary.words[word].concept) or vocabulary.is_secondary_word(
            word, counts
        ):
            targets[targets == word] = other
        elif alignment.is_provisional(vocabulary.words[other].concept):
            targets[targets == other] = word
    return targets


def assign_unknown_tokens(alignment: CorpusAlignment) -> CorpusAlignment:
    """Return `alignment` with each unknown-word token given its expected concept's main word, or deleted."""
    vocabulary, counts = alignment.vocabulary, alignment.count_word_tokens()
    new_words: dict[TokenLocation, int | None] = {}
    for location, word, token in alignment.iter_tokens():
        if vocabulary.words[word].concept == UNKNOWN_CONCEPT:
            concept = alignment.get_expected_concept(location)
            candidates = vocabulary.find_words(vocabulary.get_role(token.entry), concept) if concept else []
            main_word = max(candidates, key=counts.__getitem__, default=None)
            new_words[location] = None if word in candidates else main_word
    return alignment.reassign_tokens(new_words)


def drop_rare_synonyms(alignment: CorpusAlignment) -> CorpusAlignment:
    """Return `alignment` without the tokens of secondary words that occur too rarely."""
    counts = alignment.count_word_tokens()
    locations = [
        location
        for location, word, _ in alignment.iter_tokens()
        if counts[word] < CONFIG.min_word_tokens and alignment.vocabulary.is_secondary_word(word, counts)
    ]
    return alignment.reassign_tokens(dict.fromkeys(locations))


def split_synonyms(
    alignment: CorpusAlignment, utterances: Sequence[ProjectedUtterance], within_word_similarity: float
) -> CorpusAlignment:
    """Give a new word to each cluster of tokens that is unlike the rest of its word.

    Args:
        alignment: The alignment to revise.
        utterances: The utterances that it aligns.
        within_word_similarity: The typical cosine between two tokens of one word.
    """
    tokens_by_word: dict[int, list[LocatedToken]] = defaultdict(list)
    for located in alignment.iter_tokens():
        tokens_by_word[located.word].append(located)
    vocabulary = alignment.vocabulary
    new_words: dict[TokenLocation, int] = {}
    for word, members in tokens_by_word.items():
        median_length = np.median([member.token.length for member in members])
        if len(members) < 2 * CONFIG.min_word_tokens or median_length < CONFIG.min_split_frames:
            continue
        embeddings = [
            resample_to_states(utterances[location.utterance_index].frames[token.span]).ravel()
            for location, _, token in members
        ]
        labels = _cluster_tokens(np.array(embeddings) + 1e-9, within_word_similarity)
        for label, size in Counter(labels.tolist()).most_common()[1:]:
            if size >= CONFIG.min_word_tokens:
                for index in np.flatnonzero(labels == label):
                    new_words[members[index].location] = len(vocabulary.words)
                vocabulary = vocabulary.append_words([vocabulary.words[word]])
    return replace(alignment, vocabulary=vocabulary).reassign_tokens(new_words)


def _cluster_tokens(embeddings: Floats, within_word_similarity: float) -> Ints:
    """Separate tokens that are entirely dissimilar, or that share a stem but form two clear clusters."""
    max_distance = 1 - CONFIG.split_similarity_ratio * within_word_similarity
    labels: Ints = fcluster(linkage(embeddings, "average", "cosine"), max_distance, "distance")
    second_largest_size = np.sort(np.bincount(labels))[-2]
    if second_largest_size >= CONFIG.min_word_tokens:
        return labels
    unit_embeddings = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    bipartition: Ints = fcluster(linkage(unit_embeddings, "ward"), 2, "maxclust")
    masks = [bipartition == 1, bipartition == 2]
    if min(int(mask.sum()) for mask in masks) <= CONFIG.min_word_tokens:
        return labels
    cosines = unit_embeddings @ unit_embeddings.T
    within = min(cosines[np.ix_(mask, mask)][np.triu_indices(mask.sum(), 1)].mean() for mask in masks)
    between = cosines[np.not_equal.outer(bipartition, bipartition)].mean()
    return bipartition if between < CONFIG.shared_stem_split_ratio * within else labels
