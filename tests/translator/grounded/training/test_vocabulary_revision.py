import numpy as np
import pytest

from showsay_translator.grounded.acoustic.projected_utterance import ProjectedUtterance
from showsay_translator.grounded.acoustic.spans import Token
from showsay_translator.grounded.training.corpus_alignment import CorpusAlignment
from showsay_translator.grounded.training.forced_alignment import UtteranceAlignment
from showsay_translator.grounded.training.vocabulary_revision import split_synonyms
from showsay_translator.grounded.vocabulary import build_vocabulary


@pytest.mark.parametrize(("frame_count", "expected_words"), [(4, 1), (10, 2)])
def test_distinct_token_clusters_split_a_word_unless_it_is_short(frame_count, expected_words):
    vocabulary = build_vocabulary([{"place": "at"}])
    token = Token(vocabulary.entry_labels.index(("place", "at")), 0, frame_count)
    token_frames = [np.tile(frames, (frame_count, 1)) for frames in np.eye(2, dtype=np.float32)] * 4
    utterances = [ProjectedUtterance(frames[None], frames, np.zeros(frame_count)) for frames in token_frames]
    alignment = CorpusAlignment(vocabulary, [UtteranceAlignment([token], None)] * len(token_frames), {})
    assert np.count_nonzero(split_synonyms(alignment, utterances, 0.7).count_word_tokens()) == expected_words
