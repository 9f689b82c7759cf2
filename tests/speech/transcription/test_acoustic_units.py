from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay_speech.transcription.acoustic_units import decode_unit_labels


@given(st.integers(1, 6), st.floats(0, 2), st.integers(0, 99))
def test_decoding_matches_brute_force(frame_count, switch_penalty, seed):
    costs = np.random.default_rng(seed).random((frame_count, 3))

    def compute_total_cost(labels):
        return costs[range(frame_count), labels].sum() + switch_penalty * np.count_nonzero(np.diff(labels))

    expected = min(map(compute_total_cost, product(range(3), repeat=frame_count)))
    assert np.isclose(compute_total_cost(decode_unit_labels(costs, switch_penalty)), expected)
