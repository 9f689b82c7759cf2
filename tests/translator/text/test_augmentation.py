from itertools import islice

import numpy as np

from showsay_translator.text.corpus import Vocabulary
from showsay_translator.text.neural.augmentation import generate_recombined_pairs
from showsay_translator.text.word_alignment import align_corpus
from testing.text_corpora import NOUNS, PATTERNS, generate_command_pairs


def test_recombined_pairs_are_new_and_still_correct():
    corpus = generate_command_pairs(150, seed=0)
    vocabulary = Vocabulary(token for pair in corpus for side in pair for token in side)
    pairs = [(vocabulary.encode(speech), vocabulary.encode(meaning)) for speech, meaning in corpus]
    aligned = list(zip(pairs, align_corpus(pairs, lambda _: None), strict=True))
    generated = set(islice(generate_recombined_pairs(aligned, np.random.default_rng(0)), 1000))
    correct = {
        (speech.format(t=NOUNS[trajector], l=NOUNS[landmark]), meaning.format(t=trajector, l=landmark))
        for speech, meaning in PATTERNS
        for trajector in NOUNS
        for landmark in NOUNS
    }
    assert len(generated - set(pairs)) > 100
    assert {tuple(" ".join(vocabulary.decode(side)) for side in pair) for pair in generated} <= correct
