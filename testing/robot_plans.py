"""Plans on a synthetic table, and a robot file that positions that table in front of Baxter."""

import numpy as np

from showsay.client.answers import Plan, SeenObject
from showsay.domain.meaning import Status
from showsay.edge.moving import carry_out
from showsay.edge.robots.calibration import Robot, write_robot
from showsay.edge.robots.kinematics import shift, transform_points, turn
from showsay.edge.robots.mujoco_arm import SimulatedArm, build_rigid_bodies
from showsay.scene import Scene, Track

TABLE_TO_CAMERA = shift(z_m=1) @ turn(0, 2.3)
TABLE_TO_BASE = shift(0.65, 0.25, -0.2) @ turn(2, -np.pi / 2)


def build_scene(*objects):
    """Build a scene from (name, x_m, y_m, width_m, height_m[, elevation_m]). The first is the trajector."""
    tracks = [
        Track(
            track_id,
            np.zeros(1),
            np.array([[x_m, y_m, height_m / 2 + sum(elevation_m)]]),
            width_m,
            height_m,
            name,
        )
        for track_id, (name, x_m, y_m, width_m, height_m, *elevation_m) in enumerate(objects, 1)
    ]
    return Scene(tuple(tracks), "camera", TABLE_TO_CAMERA)


CUP = "cup", 0, 0, 0.05, 0.06


def build_straight_plan(displacement_m, *obstacles, trajector=CUP):
    """Build a plan that moves `trajector` by `displacement_m` in a straight line."""
    scene, progress = build_scene(trajector, *obstacles), np.linspace(0, 1, 20)[:, None]
    path = np.hstack(
        [
            progress / 2,
            transform_points(TABLE_TO_CAMERA, scene.tracks[0].positions_m + progress * displacement_m),
        ]
    )
    objects = {"trajector": SeenObject(1, trajector[0], 1, path[0, 1:].tolist())}
    meaning = {"trajector": trajector[0], "motion": "slide"}
    return Plan(
        None, Status.UNDERSTOOD, meaning, 1, None, objects, "camera", None, None, path, None, None, scene
    )


def simulate_plan(plan):
    """Return the outcome, and each object's physical displacement."""
    arm = SimulatedArm(build_rigid_bodies(plan.scene), np.zeros(3), np.linalg.inv(plan.scene.table_to_frame))
    outcome = carry_out(plan, arm, confirm=bool)
    return outcome, np.array(
        [arm.get_body_position(track.id) - track.positions_m[0] for track in plan.scene.tracks]
    )


def write_robot_file(directory, url, **settings):
    """Write `directory`/baxter.json for the rosbridge at `url`, and return its path."""
    calibration = {
        "camera_to_base": (TABLE_TO_BASE @ np.linalg.inv(TABLE_TO_CAMERA)).tolist(),
        "table_m": TABLE_TO_BASE[:3, 3].tolist(),
        "speed_m_s": 0.5,
    }
    write_robot(directory / "baxter.json", Robot(url, **calibration | settings))
    return directory / "baxter.json"
