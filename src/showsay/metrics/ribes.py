"""RIBES (Isozaki et al., 2010): how well the order of the tokens agrees, by NLTK."""

from nltk.translate.ribes_score import MAX_ALIGNMENT_LEN, sentence_ribes  # type: ignore[import-untyped]

from showsay.errors import BadInputError
from showsay.metrics.bootstrap import Estimate, Sentence, Sentences, estimate_mean, pair_sentences


def compute_ribes(hypotheses: Sentences, references: Sentences, seed: int = 0) -> Estimate:
    """Return the mean RIBES, from 0 to 1, with exponents of 0.25 for precision and 0.1 for brevity."""
    return estimate_mean([_score_sentence(*pair) for pair in pair_sentences(hypotheses, references)], seed)


def _score_sentence(hypothesis: Sentence, reference: Sentence) -> float:
    # NLTK gives 0 to a perfect sentence of one token, which has no pairs to put in order.
    if hypothesis == reference:
        return 1.0
    if max(len(hypothesis), len(reference)) > MAX_ALIGNMENT_LEN:
        raise BadInputError(f"RIBES takes sentences of up to {MAX_ALIGNMENT_LEN} tokens. Split longer ones.")
    return float(sentence_ribes([reference], hypothesis))
