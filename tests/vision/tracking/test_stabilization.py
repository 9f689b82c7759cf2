import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from showsay_vision.tracking.stabilization import match_colors


@given(st.integers(0, 2**32 - 1))
def test_a_change_of_white_balance_is_undone_and_an_occluder_is_kept(seed):
    rng = np.random.default_rng(seed)
    reference = rng.integers(60, 180, (120, 160, 3), dtype=np.uint8)
    frame = np.rint(reference @ (np.diag(rng.uniform(0.85, 1.15, 3)) + rng.uniform(-0.05, 0.05, (3, 3))))
    frame[:30] = 10
    matched = match_colors(frame.astype(np.uint8), reference).astype(int)
    assert np.abs(matched[30:] - reference[30:]).max() <= 5
    assert matched[:30].max() < 35
