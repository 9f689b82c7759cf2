"""Corpus BLEU (Papineni et al., 2002), by sacrebleu."""

from dataclasses import dataclass

from sacrebleu.metrics.bleu import BLEU

from showsay.metrics.bootstrap import Estimate, Sentence, Sentences, estimate_with_bootstrap, pair_sentences


@dataclass(frozen=True)
class Bleu(Estimate):
    """A BLEU score, with sacrebleu's signature of its settings."""

    signature: str


def compute_bleu(hypotheses: Sentences, references: Sentences, seed: int = 0) -> Bleu:
    """Return the BLEU of `hypotheses`, from 0 to 100.

    It is 0 if none has four tokens, so show exact match beside it.
    """
    metric = BLEU(tokenize="none", force=True)
    token_ids: dict[str, int] = {}

    def encode_sentence(sentence: Sentence) -> str:
        """Replace tokens with ids, so that a token that contains a space stays one token."""
        return " ".join(str(token_ids.setdefault(token, len(token_ids))) for token in sentence)

    def score_statistics(sums: list[float]) -> float:
        length, reference_length, *ngram_counts = map(int, sums)
        result = BLEU.compute_bleu(
            ngram_counts[:4], ngram_counts[4:], length, reference_length, metric.smooth_method
        )
        return min(result.score, 100.0)  # rounding puts a perfect score just above

    results = [
        metric.corpus_score([encode_sentence(hypothesis)], [[encode_sentence(reference)]])
        for hypothesis, reference in pair_sentences(hypotheses, references)
    ]
    estimate = estimate_with_bootstrap(
        [(result.sys_len, result.ref_len, *result.counts, *result.totals) for result in results],
        score_statistics,
        seed,
    )
    return Bleu(estimate.value, estimate.low, estimate.high, str(metric.get_signature()))
