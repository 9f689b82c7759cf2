"""Shapes from the simulator's true masks, with a Kinect's noise in depth."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from showsay.scene import Camera
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import sample_scenario
from showsay_vision.geometry.object_shape import measure_shapes
from showsay_vision.geometry.point_cloud import build_point_cloud
from showsay_vision.geometry.surface_patches import analyze_surface
from showsay_vision.geometry.table_plane import find_table

CAMERA = Camera.from_kinect_width(320)


@cache
def measure_object(name, seed):
    """Return the object's true prop and center, and its measured shape with the center in the same frame."""
    rng = np.random.default_rng(seed)
    scenario = sample_scenario(rng, {"trajector": name, "motion": "up"}, "household")
    scenario = replace(scenario, starts_m={name: scenario.starts_m[name]})
    view = Renderer(scenario, CAMERA, with_teacher=False).render_view(0)
    cloud = build_point_cloud(Kinect(CAMERA, rng).capture_frame(view, 0), CAMERA)
    table = find_table(cloud)
    (shape,) = measure_shapes([view.object_ids == 1], analyze_surface(cloud, table))
    center_m = scenario.from_camera(table.transform_to_camera(shape.center_m[:, None])[:, 0])
    return scenario.props[name], scenario.starts_m[name], replace(shape, center_m=center_m)


@pytest.mark.parametrize("name", ["apple", "box", "book", "bowl", "cup", "pen", "plate", "tray"])
@pytest.mark.parametrize("seed", range(3))
def test_center_and_size_are_measured(name, seed):
    prop, center_m, shape = measure_object(name, seed)
    assert shape.center_m == pytest.approx(center_m, abs=0.02)
    assert shape.height_m == pytest.approx(prop.height_m, abs=0.015)
    assert shape.diameter_m == pytest.approx(2 * prop.radius_m, abs=0.035)


@pytest.mark.parametrize("name", ["bowl", "cup", "tray"])
@pytest.mark.parametrize("seed", range(3))
def test_a_container_has_an_opening(name, seed):
    prop, _, shape = measure_object(name, seed)
    assert shape.opening.diameter_m == pytest.approx(prop.opening.diameter_m, abs=0.02)
    assert shape.opening.depth_m == pytest.approx(prop.opening.depth_m, abs=0.015)


@pytest.mark.parametrize("name", ["apple", "box", "book", "plate"])
@pytest.mark.parametrize("seed", range(3))
def test_a_solid_or_flat_object_has_no_opening(name, seed):
    assert measure_object(name, seed)[2].opening is None


@pytest.mark.parametrize("seed", range(3))
def test_a_pen_has_a_narrow_footprint(seed):
    footprint = measure_object("pen", seed)[2].footprint
    assert footprint.length_m > 3 * footprint.width_m


@pytest.mark.parametrize(
    ("name", "expected"), [("apple", False), ("ball", False), ("box", True), ("cup", None)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_flat_top_is_distinguished_from_a_round_one(name, expected, seed):
    assert measure_object(name, seed)[2].has_flat_top is expected
