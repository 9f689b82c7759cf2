"""Renders a scenario as ideal views, and records them through a simulated camera."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import TRAJECTOR
from showsay.scene import Camera, Frame
from showsay.simulation.bodies import Body
from showsay.simulation.kinect_noise import Kinect
from showsay.simulation.phone_noise import Phone
from showsay.simulation.poses import Pose, compute_poses
from showsay.simulation.ray_caster import BACKGROUND_ID, TABLE_ID, TEACHER_ID, RayCaster, View
from showsay.simulation.room import build_room
from showsay.simulation.scenario import RandomStream, Scenario
from showsay.simulation.teacher import Teacher

_DEPTH_LAG_RANGE_S = 0.2 / 30, 0.8 / 30  # a fraction of a 30 Hz sensor's frame, at any recording rate
_IDENTITY = Pose(np.zeros(3), np.eye(3))


def render_rgbd_video(
    scenario: Scenario, camera: Camera, rng: np.random.Generator, fps: float = 30
) -> Iterator[Frame]:
    """Yield the RGB-D frames of `scenario` at `fps`, with a Kinect's noise drawn from `rng`."""
    renderer, kinect = Renderer(scenario, camera), Kinect(camera, rng)
    depth_lag_s = scenario.create_rng(RandomStream.DEPTH_LAG).uniform(*_DEPTH_LAG_RANGE_S)
    for time_s in np.arange(0, scenario.duration_s, 1 / fps).tolist():
        yield kinect.capture_frame(renderer.render_view(time_s, depth_lag_s), time_s)


def render_handheld_video(
    scenario: Scenario, camera: Camera, rng: np.random.Generator, fps: float, shake_deg: float
) -> Iterator[Frame]:
    """Yield the color frames of `scenario` at `fps`, with `shake_deg` of camera shake on each axis."""
    phone = Phone(camera, shake_deg, rng)
    renderer = Renderer(scenario, phone.wide_camera)
    for time_s in np.arange(0, scenario.duration_s, 1 / fps).tolist():
        yield phone.capture_frame(renderer.render_view(time_s), time_s)


class Renderer:
    """Renders noise-free views of a scenario. Static bodies are drawn once.

    Attributes:
        object_ids: Each object's value in `View.object_ids`, by name.
        teacher: None without `with_teacher`, in which case the trajector does not rotate.
    """

    def __init__(self, scenario: Scenario, camera: Camera, *, with_teacher: bool = True) -> None:
        self._scenario, self._caster = scenario, RayCaster(scenario, camera)
        self.object_ids = {name: index for index, name in enumerate(scenario.starts_m, 1)}
        room = build_room(scenario.create_rng(RandomStream.ROOM))
        self.teacher = Teacher(scenario, room.table_size_m) if with_teacher else None

        self._static_view = view = self._caster.create_view()
        self._caster.draw_body(view, room.table, _IDENTITY, TABLE_ID)
        if self.teacher:
            self._caster.draw_body(view, self.teacher.static_body, _IDENTITY, TEACHER_ID)
        for body in room.background:
            self._caster.draw_body(view, body, _IDENTITY, BACKGROUND_ID)
        static_objects = self._pose_objects(0)
        del static_objects[scenario.meaning[TRAJECTOR]]
        self._caster.draw_shadows(view, list(static_objects.values()))
        for name, (body, pose) in static_objects.items():
            self._caster.draw_body(view, body, pose, self.object_ids[name])

    def render_view(self, time_s: float, depth_lag_s: float = 0.0) -> View:
        """Render color and object ids at `time_s`, and depth and IR return `depth_lag_s` earlier."""
        view, moving_bodies = self._static_view.copy(), self._pose_moving_bodies(time_s)
        self._caster.draw_shadows(view, moving_bodies)
        trajector_id = self.object_ids[self._scenario.meaning[TRAJECTOR]]
        fragments = [
            self._caster.draw_body(view, body, pose, TEACHER_ID if index else trajector_id)
            for index, (body, pose) in enumerate(moving_bodies)
        ]
        if depth_lag_s:
            view.depth_m[:], view.ir_return[:] = self._static_view.depth_m, self._static_view.ir_return
            earlier_bodies = self._pose_moving_bodies(time_s - depth_lag_s)
            for body_fragments, (body, pose), (_, earlier_pose) in zip(
                fragments, moving_bodies, earlier_bodies, strict=True
            ):
                center_m = body.hull_m.mean(axis=0)
                self._caster.translate_fragments(
                    body_fragments, pose.transform_points(center_m), earlier_pose.transform_points(center_m)
                ).write_depth(view.depth_m, view.ir_return)
        return view

    def project(self, points_m: Floats) -> Floats:
        """Map (N, 3) points of the table's frame to (N, 2) pixels."""
        return self._caster.project(points_m)

    def _pose_moving_bodies(self, time_s: float) -> list[tuple[Body, Pose]]:
        """Return the trajector, followed by the segments of the teacher's arm."""
        trajector = self._pose_objects(time_s)[self._scenario.meaning[TRAJECTOR]]
        return [trajector, *(self.teacher.pose_arm(time_s) if self.teacher else [])]

    def _pose_objects(self, time_s: float) -> dict[str, tuple[Body, Pose]]:
        """Return each object's body, with the pose of its frame, whose origin is at the object's base."""
        bodies = {}
        for name, pose in compute_poses(self._scenario, time_s, carried_by_hand=bool(self.teacher)).items():
            prop = self._scenario.props[name]
            base_m = pose.transform_points(np.array([0, 0, -prop.height_m / 2]))
            bodies[name] = prop.body, replace(pose, position_m=base_m)
        return bodies
