import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from showsay import BadInputError
from showsay.formats.rgbd.depth import convert_depth_to_meters, register_depth
from showsay.scene import Camera, DepthCamera

DEPTH_M = np.tile([0.8, 0, 1.25], (24, 8))


@pytest.mark.parametrize(
    ("depth", "unit_m"),
    [
        ((DEPTH_M * 1000).astype(np.uint16), 0.001),
        ((DEPTH_M * 5000).astype(np.uint16), 0.0002),
        (DEPTH_M * 1000, 0.001),
        *((np.where(DEPTH_M > 0, DEPTH_M, hole), 0.001) for hole in (0, np.nan, np.inf, -np.inf, -1)),
    ],
)
def test_every_unit_and_hole_encoding_converts_to_the_same_meters(depth, unit_m):
    assert np.allclose(convert_depth_to_meters(depth, unit_m), DEPTH_M)


@pytest.mark.parametrize(
    ("depth", "unit_m", "expected_message"),
    [
        (DEPTH_M * 1000, 1, "Check depth_unit_m"),
        (DEPTH_M * 3, 0.001, "Check depth_unit_m"),
        (np.where(DEPTH_M > 0, DEPTH_M * 700, 2047), 0.001, "raw disparity"),
    ],
)
def test_implausible_depth_values_are_rejected(depth, unit_m, expected_message):
    with pytest.raises(BadInputError, match=expected_message):
        convert_depth_to_meters(depth.astype(np.uint16), unit_m)


def render_plane_depth(camera, normal, distance_m):
    rows, columns = np.indices((camera.height, camera.width))
    rays = np.dstack([columns, rows, np.ones(rows.shape)]) @ np.linalg.inv(camera.matrix).T
    return distance_m / (rays @ normal)


@given(st.integers(0, 2**32 - 1), st.sampled_from([40, 80, 160]))
def test_a_slanted_plane_is_registered_to_its_analytic_depth_without_holes(seed, width):
    rng, pose, color_camera = np.random.default_rng(seed), np.eye(4), Camera.from_kinect_width(80)
    pose[:3, :3], pose[:3, 3] = (
        Rotation.from_rotvec(rng.uniform(-0.03, 0.03, 3)).as_matrix(),
        rng.uniform(-0.03, 0.03, 3),
    )
    normal, depth_camera = np.array([0, 0.4, 0.9]), Camera.from_kinect_width(width)
    sensor_depth_m = render_plane_depth(depth_camera, normal @ pose[:3, :3], 1 - normal @ pose[:3, 3])
    interior = np.s_[10:-10, 10:-10]
    registered_m = register_depth(sensor_depth_m, DepthCamera(depth_camera, pose), color_camera)
    assert np.allclose(
        registered_m[interior], render_plane_depth(color_camera, normal, 1)[interior], atol=0.025
    )
