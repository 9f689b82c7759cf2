from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from showsay.errors import BadInputError
from showsay.scene import Camera, Frame
from showsay_vision.stills import find_objects, measure_masked_object
from testing.real_stills import compare_ids

GRAY = np.full((480, 640, 3), 128, np.uint8)
PATCH = np.zeros((480, 640), bool)
PATCH[100:141, 200:221] = True


def score_source(stills, source, stride):
    selected = [still for still in stills.values() if still.source == source][::stride]
    return np.array(
        [compare_ids(still.true_ids, find_objects(still.frame, still.camera, None).ids) for still in selected]
    )


# The whole corpora must meet the goals. A few of their frames vary more, and guard against regressions.
@pytest.mark.parametrize(("stride", "min_f"), [(15, 0.85), pytest.param(1, 0.92, marks=pytest.mark.thorough)])
def test_touching_and_stacked_real_objects_are_separated(stills, stride, min_f):
    assert score_source(stills, "osd", stride)[:, 0].mean() > min_f


@pytest.mark.parametrize(("stride", "min_f"), [(8, 0.78), pytest.param(1, 0.82, marks=pytest.mark.thorough)])
def test_thin_flat_dark_and_shiny_real_objects_are_found(stills, stride, min_f):
    scores = score_source(stills, "hots", stride)
    matched_count, true_count, reported_count = scores[:, 1:].sum(axis=0)
    assert scores[:, 0].mean() > min_f
    assert matched_count > 0.85 * max(true_count, reported_count)


def test_a_real_bowl_is_one_container_and_the_robot_beside_it_is_no_object(stills):
    still = stills["functo/still"]
    scene = find_objects(still.frame, still.camera, None).scene
    bowl, kettle = scene.tracks
    assert bowl.opening.diameter_m == pytest.approx(bowl.width_m, abs=0.03)
    assert bowl.color[0] > 2 * bowl.color[1]  # it is red
    assert kettle.opening is None


def test_the_table_mask_covers_the_objects_and_not_the_room(stills):
    still = stills["functo/still"]
    segmented = find_objects(still.frame, still.camera, None)
    assert segmented.table_mask[segmented.ids > 0].all()
    assert not segmented.table_mask[: still.camera.height // 3].any()


def test_each_id_has_a_track_at_its_center(stills, encoder):
    still = stills["osd/learn3"]
    segmented = find_objects(still.frame, still.camera, encoder)
    scene, ids = segmented.scene, segmented.ids
    assert [track.id for track in scene.tracks] == np.unique(ids)[1:].tolist() == [1, 2]
    for track in scene.tracks:
        pixels = np.argwhere(ids == track.id)[:, ::-1]
        center_px = scene.project_to_image(track.positions_m, still.camera)[0]
        assert center_px == pytest.approx((pixels.min(axis=0) + pixels.max(axis=0)) / 2, abs=20)
        assert len(track.looks) == 1


def test_objects_are_found_without_depth(stills):
    still = stills["hots/table_7_top_raw_2"]
    segmented = find_objects(replace(still.frame, depth_m=None), still.camera, None)
    scene, ids = segmented.scene, segmented.ids
    _, matched_count, true_count, _ = compare_ids(still.true_ids, ids)
    assert scene.frame == "image"
    assert matched_count >= 0.75 * true_count


def test_a_mask_with_depth_gives_the_same_position_as_segmentation(stills):
    still = stills["osd/learn3"]
    segmented = find_objects(still.frame, still.camera, None)
    scene, ids = segmented.scene, segmented.ids
    (track,) = measure_masked_object(still.frame, still.camera, None, ids == 2).tracks
    assert track.positions_m == pytest.approx(scene.track(2).positions_m, abs=0.02)


@pytest.mark.parametrize("depth_m", [None, np.zeros((480, 640), np.float32)])
def test_a_mask_without_readings_is_located_in_the_image(depth_m):
    scene = measure_masked_object(Frame(0, GRAY, depth_m), Camera(), None, PATCH)
    assert scene.frame == "image"
    assert scene.tracks[0].positions_m.tolist() == [[210, 120, 0]]


def test_a_mask_without_a_table_is_located_in_the_cameras_frame():
    scene = measure_masked_object(Frame(0, GRAY, PATCH * np.float32(0.8)), Camera(), None, PATCH)
    assert scene.to_user_frame(scene.tracks[0].positions_m)[0] == pytest.approx(
        [-0.167, -0.182, 0.8], abs=0.005
    )


def test_a_bare_table_has_no_objects():
    depth_m = np.tile(1 / np.linspace(0.7, 1.4, 480, dtype=np.float32)[:, None], 640)
    segmented = find_objects(Frame(0, GRAY, depth_m), Camera(), None)
    scene, ids = segmented.scene, segmented.ids
    assert not scene.tracks
    assert not ids.any()


@pytest.mark.parametrize(
    ("depth_m", "message"),
    [
        (np.zeros((480, 640), np.float32), "only 0% of its pixels have a reading"),
        (np.full((480, 640), np.nan, np.float32), "only 0% of its pixels have a reading"),
        (np.random.default_rng(0).uniform(0.5, 3, (480, 640)).astype(np.float32), "No table"),
        (np.ones((240, 320), np.float32), "Depth is 320x240"),
    ],
)
def test_unusable_depth_is_explained(depth_m, message):
    with pytest.raises(BadInputError, match=message):
        find_objects(Frame(0, GRAY, depth_m), Camera(), None)


@pytest.mark.parametrize(
    ("mask", "message"), [(PATCH[::2, ::2], "mask is 320x240"), (PATCH & False, "mask is empty")]
)
def test_an_unusable_mask_is_explained(mask, message):
    with pytest.raises(BadInputError, match=message):
        measure_masked_object(Frame(0, GRAY, None), Camera(), None, mask)


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([4, 33, 160]), st.floats(0, 0.3), st.floats(0, 1))
def test_any_depth_gives_finite_positions_or_a_refusal(seed, width, roughness_m, hole_level):
    rng, camera = np.random.default_rng(seed), Camera.from_kinect_width(width)
    shape = camera.height, camera.width
    slope_m = 1 / np.linspace(0.7, 1.4, camera.height)[:, None]
    bumps_m = rng.random((12, 16)).repeat(10, 0).repeat(10, 1)[: shape[0], : shape[1]] ** 6 * roughness_m
    depth_m = ((slope_m - bumps_m) * (rng.random(shape) > hole_level**3)).astype(np.float32)
    frame = Frame(0, rng.integers(256, size=(*shape, 3), dtype=np.uint8), depth_m)
    try:
        masked = measure_masked_object(frame, camera, None, rng.random(shape) < 0.2)
        segmented = find_objects(frame, camera, None)
        scene, ids = segmented.scene, segmented.ids
    except BadInputError:
        return
    assert ids.shape == shape
    assert all(np.isfinite(track.positions_m).all() for track in (*scene.tracks, *masked.tracks))
