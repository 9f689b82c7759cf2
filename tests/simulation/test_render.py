import numpy as np
import pytest

from showsay.scene import Camera
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.lessons import sample_scenarios
from showsay.simulation.object_sets import HOUSEHOLD
from showsay.simulation.poses import compute_poses
from showsay.simulation.ray_caster import TABLE_ID, TEACHER_ID, View
from showsay.simulation.render import Renderer
from showsay.simulation.scenario import sample_scenario
from showsay.simulation.teacher import HandStart, Teacher

CAMERA = Camera.from_kinect_width(320)


@pytest.fixture(scope="module")
def scenario():
    return sample_scenario(
        np.random.default_rng(0), {"trajector": "box", "motion": "over", "landmark": "bowl"}, HOUSEHOLD
    )


def test_object_ids_lie_on_their_posed_objects(scenario):
    renderer, time_s = Renderer(scenario, CAMERA), scenario.times_s[30]
    view = renderer.render_view(time_s)

    def unproject(object_id):
        rows, columns = np.nonzero(view.object_ids == object_id)
        rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(CAMERA.matrix).T
        return scenario.from_camera(rays * view.depth_m[rows, columns, None])

    for name, pose in compute_poses(scenario, time_s).items():
        prop = scenario.props[name]
        local_m = (unproject(renderer.object_ids[name]) - pose.position_m) @ pose.rotation
        assert len(local_m) > 20
        assert np.hypot(*local_m.T[:2]).max() < prop.radius_m + 0.001
        assert np.abs(local_m[:, 2]).max() < prop.height_m / 2 + 0.001
    assert np.abs(unproject(TABLE_ID)[:, 2]).max() < 0.031
    assert unproject(TEACHER_ID)[:, 2].max() > 0.2


def test_depth_lags_color(scenario):
    renderer, time_s, lag_s = Renderer(scenario, CAMERA), scenario.times_s[30], 0.025
    lagged, current, earlier = (
        renderer.render_view(time_s, lag_s),
        renderer.render_view(time_s),
        renderer.render_view(time_s - lag_s),
    )
    assert np.array_equal(lagged.rgb, current.rgb)
    current_error, earlier_error = (
        np.sum(np.abs(lagged.depth_m - v.depth_m) > 0.02) for v in (current, earlier)
    )
    assert earlier_error < current_error / 2


def test_flying_pixels_occur_only_at_depth_edges():
    shape = CAMERA.height, CAMERA.width
    depth_m = np.full(shape, 1.4, np.float32)
    depth_m[120:] = 1.0
    view = View(
        np.zeros((*shape, 3), np.uint8), depth_m, np.ones(shape, np.float32), np.zeros(shape, np.uint8)
    )
    recorded_m = Kinect(CAMERA, np.random.default_rng(0)).capture_frame(view, 0).depth_m
    rows = np.nonzero((recorded_m > 1.05) & (recorded_m < 1.35))[0]
    assert len(rows) > CAMERA.width / 4
    assert np.abs(rows - 120).max() < 6


def test_trajector_rotates_without_entering_the_table():
    tilts_deg, yaw_changes_deg = [], []
    for scenario in sample_scenarios(20, 0, object_set=HOUSEHOLD):
        name = scenario.meaning["trajector"]
        poses = [compute_poses(scenario, time_s)[name] for time_s in scenario.times_s[::4]]
        hull_m = scenario.props[name].body.hull_m - [0, 0, scenario.props[name].height_m / 2]
        assert min(pose.transform_points(hull_m)[:, 2].min() for pose in poses) > -0.001
        tilts_deg.append(max(np.degrees(np.arccos(min(pose.rotation[2, 2], 1))) for pose in poses))
        yaw_changes_deg.append(np.degrees(np.ptp(np.unwrap([pose.yaw_rad for pose in poses]))))
    assert 10 < max(tilts_deg) <= 20
    assert np.median(yaw_changes_deg) > 10


def test_hand_starts_holding_near_or_withdrawn():
    distances_m = {hand_start: [] for hand_start in HandStart}
    for scenario in sample_scenarios(20, 0):
        teacher = Teacher(scenario, (1.1, 0.8))
        first_m, grasp_m = (teacher.pose_arm(t)[0][1].position_m for t in (0, scenario.times_s[0]))
        distances_m[teacher.hand_start].append(np.linalg.norm(first_m - grasp_m))
    assert max(distances_m[HandStart.HOLDING]) == 0
    assert 0.03 < min(distances_m[HandStart.NEAR]) <= max(distances_m[HandStart.NEAR]) < 0.14
    assert np.median(distances_m[HandStart.WITHDRAWN]) > 0.2
