"""An arm of Baxter's proportions with a wide gripper, in MuJoCo. Objects are held by friction alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from showsay.algorithms.stacking import infer_placements
from showsay.arrays import Floats
from showsay.edge.robots.arm import FINGER_RADIUS_M, PALM_RADIUS_M, RATE_HZ, ArmState, Build, Grip, Hand
from showsay.edge.robots.collision_shapes import CollisionShape, build_collision_shapes
from showsay.edge.robots.kinematics import baxter_chain, shift, transform_points, turn
from showsay.scene import Scene

HAND = Hand(closed_m=0.0, open_m=0.2, finger_m=0.13)
_PALM_THICKNESS_M = 0.04
_WORK_CENTER_M = 0.6, 0.3, -0.2  # the center of a move, in the base frame
_ARM_GROUP, _OBJECT_GROUP, _TABLE_GROUP = 1, 2, 4  # collision groups


@dataclass(frozen=True)
class PhysicsConfig:
    """Parameters of the simulated gripper and objects."""

    steps_per_command: int = 4
    finger_speed_m_s: float = 0.08
    grip_force_n: float = 25.0
    density_kg_m3: float = 300.0  # of toys and empty boxes
    default_size_m: float = 0.06  # of an object whose track has no size
    min_wall_m: float = 0.004  # the thickness of a container's wall and base


CONFIG = PhysicsConfig()


@dataclass(frozen=True, eq=False)
class RigidBody:
    """A convex object, or a container with a convex base."""

    center_m: Floats
    vertices_m: Floats  # (N, 3) from its centre
    walls_m: tuple[Floats, ...] = ()  # likewise, the corners of each convex segment of its wall


def fill_missing_sizes(scene: Scene) -> Scene:
    """Return `scene` with default object sizes and a table under the lowest object, if a size is missing."""
    if all(track.width_m and track.height_m for track in scene.tracks):
        return scene
    lowest_m = min(float(track.positions_m[0, 2]) for track in scene.tracks)
    table_m = 0.0 if 0.01 < lowest_m < HAND.finger_m else lowest_m - CONFIG.default_size_m / 2
    placements = infer_placements(scene.tracks, table_m, CONFIG.default_size_m)
    tracks = [
        replace(
            track,
            positions_m=track.positions_m - [0, 0, table_m],
            width_m=track.width_m or CONFIG.default_size_m,
            height_m=placements[track.id].height_m,
        )
        for track in scene.tracks
    ]
    return replace(scene, tracks=tuple(tracks), table_to_frame=scene.table_to_frame @ shift(z_m=table_m))


def build_rigid_bodies(scene: Scene) -> dict[int, RigidBody]:
    """Return `scene`'s bounding cylinders by track ID, narrowed where they would overlap."""
    shapes, bodies = build_collision_shapes(scene), {}
    for track_id, shape in shapes.items():
        distance_ratios = [
            float(np.hypot(*(obstacle.centre_m - shape.centre_m)[:2])) / (obstacle.radius_m + shape.radius_m)
            for obstacle in shapes.values()
            if obstacle is not shape
            and obstacle.bottom_m < shape.centre_m[2] < obstacle.top_m
            and not (obstacle.contains(shape) or shape.contains(obstacle))
        ]
        scale = np.clip(0.98 * min(distance_ratios, default=1), 0.5, 1)
        bodies[track_id] = _build_rigid_body(shape, shape.radius_m * scale)
    return bodies


def _build_rigid_body(shape: CollisionShape, radius_m: float) -> RigidBody:
    """Approximate `solid`, with `radius_m` as its outer radius, by convex prisms."""

    def extrude_polygon(polygon_m: np.ndarray, bottom_m: float, top_m: float) -> Floats:
        heights_m = np.array([bottom_m, top_m]) - shape.centre_m[2]
        return np.array([[corner.real, corner.imag, z_m] for z_m in heights_m for corner in polygon_m])

    ring = np.exp(1j * np.linspace(0, 2 * np.pi, 20, endpoint=False))
    floor_m = max(shape.floor_m, shape.bottom_m + CONFIG.min_wall_m)
    if floor_m > shape.top_m - CONFIG.min_wall_m:
        return RigidBody(shape.centre_m, extrude_polygon(ring * radius_m, shape.bottom_m, shape.top_m))
    radii_m = min(shape.inner_radius_m, radius_m - CONFIG.min_wall_m), radius_m
    walls_m = tuple(
        extrude_polygon(np.outer(radii_m, ring[[index - 1, index]]).ravel(), floor_m, shape.top_m)
        for index in range(len(ring))
    )
    return RigidBody(shape.centre_m, extrude_polygon(ring * radius_m, shape.bottom_m, floor_m), walls_m)


class SimulatedArm:
    """An `Arm` in a world whose table top is z = 0. `on_tick` is called after each command.

    Args:
        bodies: The objects, by track ID.
        work_center_m: The world position that the base is placed to reach.
        frame_to_world: The (4, 4) transform from the scene's frame.
    """

    def __init__(
        self, bodies: Mapping[int, RigidBody], work_center_m: Floats, frame_to_world: Floats
    ) -> None:
        chain = baxter_chain("left", _PALM_THICKNESS_M + HAND.finger_m)
        self.build = Build(chain, HAND, np.array([[0.15, -0.4, _WORK_CENTER_M[2]], [1.0, 1.0, 0.5]]), 0.3)
        self._world_to_base = (
            shift(*_WORK_CENTER_M) @ turn(2, -np.pi / 2) @ shift(-work_center_m[0], -work_center_m[1])
        )
        self._frame_to_world = frame_to_world
        self.on_tick: Callable[[], None] = lambda: None

        spec = mujoco.MjSpec()
        spec.option.timestep, spec.option.impratio = 1 / RATE_HZ / CONFIG.steps_per_command, 10
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        spec.option.noslip_iterations = 2  # or a held object creeps
        spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_PLANE,
            size=[0, 0, 1],
            contype=_TABLE_GROUP,
            conaffinity=0,
            friction=[0.4, 0, 0],
        )
        self._add_arm(spec)
        for track_id, rigid_body in bodies.items():
            _add_rigid_body(spec, f"object {track_id}", rigid_body)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        initial_joints = chain.solve_inverse_kinematics(
            shift(0.45, 0.65, 0.15) @ turn(1, np.pi), chain.rest, steps=80
        )
        self.data.qpos[:7] = self.data.ctrl[:7] = initial_joints
        self._goal_opening_m, self._grip = 0.0, Grip.EMPTY
        mujoco.mj_step(
            self.model, self.data, CONFIG.steps_per_command * RATE_HZ // 2
        )  # let the objects settle

    def table_to_base(self, scene: Scene) -> Floats:
        return np.asarray(self._world_to_base @ self._frame_to_world @ scene.table_to_frame)

    def state(self) -> ArmState:
        return ArmState(self.data.qpos[:7].copy(), self._grip)

    def send(self, joints: Floats) -> None:
        max_step_m = CONFIG.finger_speed_m_s / RATE_HZ
        self.data.ctrl[:7] = joints
        self.data.ctrl[7:9] += np.clip(self._goal_opening_m / 2 - self.data.ctrl[7], -max_step_m, max_step_m)
        mujoco.mj_step(self.model, self.data, CONFIG.steps_per_command)
        # Infer the grip from finger force, travel and speed, as a real gripper does.
        opening_m, speed_m_s = self.data.qpos[7:9].sum(), abs(self.data.qvel[7:9].sum())
        if abs(opening_m - self._goal_opening_m) < 0.004:
            self._grip = Grip.EMPTY
        elif self.data.actuator_force[7] <= -CONFIG.grip_force_n and speed_m_s < 0.005:
            self._grip = Grip.HOLDING
        self.on_tick()

    def set_gripper(self, opening_m: float) -> None:
        self._goal_opening_m, self._grip = opening_m, Grip.MOVING
        self.data.ctrl[7:9] = self.data.qpos[7:9].mean()

    def get_body_position(self, track_id: int) -> Floats:
        """Return the (3,) world position of the center of the object `track_id`."""
        return np.array(self.data.body(f"object {track_id}").xpos)

    def get_frame_position(self, track_id: int) -> Floats:
        """Return the (3,) position of the center of the object `track_id`, in the scene's frame."""
        return transform_points(np.linalg.inv(self._frame_to_world), self.get_body_position(track_id))

    def _add_arm(self, spec: mujoco.MjSpec) -> None:
        chain, body = self.build.chain, spec.worldbody
        links = [np.linalg.inv(self._world_to_base) @ chain.links[0], *chain.links[1:]]
        collision_masks = {"contype": _ARM_GROUP, "conaffinity": _OBJECT_GROUP | _TABLE_GROUP}
        shoulder_m = links[0][:3, 3]
        post_m = [*shoulder_m[:2], -0.3, *shoulder_m]
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_CAPSULE, fromto=post_m, size=[0.06] * 3, contype=0, conaffinity=0
        )
        for index, (link, (low, high)) in enumerate(zip(links, chain.limits, strict=False)):
            body = body.add_body(pos=link[:3, 3], quat=_compute_quaternion(link), gravcomp=1)
            body.add_joint(name=f"joint {index}", range=np.degrees([low, high]), armature=0.5)
            is_wrist = index == len(chain.limits) - 1
            setback_m = HAND.finger_m + 2 * _PALM_THICKNESS_M if is_wrist else 0.0
            end_m = transform_points(links[index + 1], np.array([0, 0, -setback_m]))
            if np.linalg.norm(end_m):
                body.add_geom(
                    type=mujoco.mjtGeom.mjGEOM_CAPSULE,
                    fromto=[0, 0, 0, *end_m],
                    size=[0.045] * 3,
                    **collision_masks,
                )
            else:
                body.add_geom(type=mujoco.mjtGeom.mjGEOM_SPHERE, size=[0.06] * 3, **collision_masks)
            spec.add_actuator(target=f"joint {index}", trntype=mujoco.mjtTrn.mjTRN_JOINT).set_to_position(
                8000, 300
            )
        tips_m, box = links[-1][2, 3], mujoco.mjtGeom.mjGEOM_BOX
        palm_m = [0.6 * PALM_RADIUS_M, HAND.open_m / 2 + FINGER_RADIUS_M, _PALM_THICKNESS_M / 2]
        body.add_geom(
            type=box,
            pos=[0, 0, tips_m - HAND.finger_m - _PALM_THICKNESS_M / 2],
            size=palm_m,
            **collision_masks,
        )
        for side in -1, 1:
            finger = body.add_body(pos=[0, side * 0.004, tips_m - HAND.finger_m / 2], gravcomp=1)
            finger.add_joint(
                name=f"finger {side}",
                type=mujoco.mjtJoint.mjJNT_SLIDE,
                axis=[0, side, 0],
                range=[0, HAND.open_m / 2],
                armature=1,
                damping=150,
            )
            pad = {"friction": [1.0, 0.01, 0], "condim": 4, "priority": 1}  # rubber
            finger.add_geom(type=box, size=[0.011, 0.004, HAND.finger_m / 2], **pad, **collision_masks)
            motor = spec.add_actuator(
                target=f"finger {side}",
                trntype=mujoco.mjtTrn.mjTRN_JOINT,
                forcerange=[-CONFIG.grip_force_n, CONFIG.grip_force_n],
            )
            motor.set_to_position(4000, 0)
        coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1="finger -1", name2="finger 1")
        coupling.data[:5], coupling.solref[0] = [0, 1, 0, 0, 0], 0.005


def _add_rigid_body(spec: mujoco.MjSpec, name: str, rigid_body: RigidBody) -> None:
    body = spec.worldbody.add_body(name=name, pos=rigid_body.center_m)
    body.add_freejoint()
    for index, vertices_m in enumerate((rigid_body.vertices_m, *rigid_body.walls_m)):
        mesh_name = f"{name} part {index}"
        spec.add_mesh(
            name=mesh_name, uservert=vertices_m.ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
        )
        body.add_geom(
            type=mujoco.mjtGeom.mjGEOM_MESH,
            meshname=mesh_name,
            density=CONFIG.density_kg_m3,
            friction=[0.4, 0, 0],
            contype=_OBJECT_GROUP,
            conaffinity=_OBJECT_GROUP | _TABLE_GROUP,
        )


def _compute_quaternion(pose: Floats) -> Floats:
    quaternion = np.zeros(4)
    mujoco.mju_mat2Quat(quaternion, pose[:3, :3].ravel())
    return quaternion
