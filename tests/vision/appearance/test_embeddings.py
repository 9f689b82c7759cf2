import numpy as np
import pytest

from showsay.errors import BadInputError, ShowsayError
from showsay_vision.appearance.color import HSV_HISTOGRAM_SIZE
from showsay_vision.appearance.embeddings import CROP_SIDE_PX, AppearanceEncoder


def test_the_background_has_no_effect(encoder, load_views):
    ((rgb, mask),) = load_views("cow1", 1)
    first, second = encoder.encode_views([(rgb, mask), (np.where(mask[..., None], rgb, 255 - rgb), mask)])
    assert (first == second).all()


def test_the_histogram_ignores_the_masks_edge(encoder):
    plain = np.full((CROP_SIDE_PX, CROP_SIDE_PX, 3), (200, 120, 40), np.uint8)
    fringed, mask = plain.copy(), np.ones((CROP_SIDE_PX, CROP_SIDE_PX), bool)
    fringed[0] = 40, 60, 200
    first, second = encoder.encode_views([(plain, mask), (fringed, mask)])[:, -HSV_HISTOGRAM_SIZE:]
    assert first == pytest.approx(second)


def test_one_black_pixel_has_a_unit_embedding(encoder):
    embeddings = encoder.encode_views([(np.zeros((1, 1, 3), np.uint8), np.ones((1, 1), bool))])
    assert embeddings.dtype == np.float32
    assert np.linalg.norm(embeddings) == pytest.approx(1)
    assert encoder.encode_views([]).shape == (0, embeddings.shape[1])


def test_an_empty_mask_is_refused(encoder):
    with pytest.raises(BadInputError, match="empty"):
        encoder.encode_views([(np.zeros((4, 4, 3), np.uint8), np.zeros((4, 4), bool))])


def test_a_directory_without_a_model_is_named_on_first_use(tmp_path):
    encoder = AppearanceEncoder(str(tmp_path))
    with pytest.raises(ShowsayError, match=tmp_path.name):
        encoder.encode_views([(np.zeros((4, 4, 3), np.uint8), np.ones((4, 4), bool))])
