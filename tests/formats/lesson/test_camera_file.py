import json
from dataclasses import astuple

import numpy as np
import pytest

from showsay.errors import BadInputError
from showsay.formats.lesson.sidecar_files import read_camera
from showsay.formats.rgbd.frames import _validate_camera
from showsay.scene import Camera

INTRINSICS = {"width": 800, "height": 400, "fx": 600, "fy": 600, "cx": 399.5, "cy": 199.5}


def parse_camera(directory, **changes):
    (directory / "c.json").write_text(json.dumps(INTRINSICS | changes))
    return read_camera(directory / "c.json", "c.json")


@pytest.mark.parametrize("scale", [0.00025, 0.25, 4000], ids=["RealSense", "BOP", "Open3D"])
def test_depth_scale_gives_the_depth_unit(tmp_path, scale):
    assert parse_camera(tmp_path, depth_scale=scale).depth_unit_m == pytest.approx(0.00025)


def test_conflicting_depth_units_are_rejected(tmp_path):
    with pytest.raises(BadInputError, match=r"depth_scale 5000 and depth_unit_m 0\.001 are different"):
        parse_camera(tmp_path, depth_scale=5000, depth_unit_m=0.001)


@pytest.mark.parametrize("fy", [1.5, 0.75], ids=["by each side", "by the longer side"])
def test_normalized_intrinsics_are_converted_to_pixels(tmp_path, fy):
    camera = parse_camera(tmp_path, fx=0.75, fy=fy, cx=0.5, cy=0.5)
    assert astuple(camera) == pytest.approx(astuple(Camera(**INTRINSICS)))


@pytest.mark.parametrize("changes", [{"fx": 3.6, "fy": 3.6}, {"cx": 0, "cy": 0}, {"cx": 960, "cy": 540}])
def test_intrinsics_that_do_not_fit_the_image_are_rejected(changes):
    with pytest.raises(BadInputError, match="Give the intrinsics in pixels"):
        _validate_camera(Camera(**INTRINSICS | changes), np.zeros((400, 800)), "c.png")
