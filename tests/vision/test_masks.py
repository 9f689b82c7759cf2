import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage

from showsay_vision.masks import fill_holes, get_centroid, get_interior, get_window, label_components

MASKS = arrays(bool, st.tuples(st.integers(1, 12), st.integers(1, 12)), elements=st.booleans())


@given(MASKS)
def test_components_agree_with_scipy(mask):
    labels, (expected, expected_count) = label_components(mask), ndimage.label(mask, np.ones((3, 3)))
    assert labels.max() == expected_count
    assert len(set(zip(labels[mask], expected[mask], strict=True))) == expected_count


@given(MASKS)
def test_filling_holes_of_any_size_agrees_with_scipy(mask):
    assert (fill_holes(mask, max_fraction=100) == ndimage.binary_fill_holes(mask)).all()


@given(MASKS.filter(np.any))
def test_a_masks_window_interior_and_centroid_are_consistent(mask):
    assert mask[get_window(mask)].sum() == mask.sum()
    assert 0 < (get_interior(mask) & mask).sum() == get_interior(mask).sum()
    assert np.allclose(get_centroid(mask), np.argwhere(mask).mean(axis=0)[::-1])
