"""The teacher's body, and the arm that moves the trajector. Lengths are in meters."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import LANDMARK, TRAJECTOR
from showsay.simulation.bodies import (
    Body,
    Part,
    Triple,
    build_capsule,
    build_cylinder,
    build_ellipsoid,
    draw_color,
)
from showsay.simulation.poses import Pose
from showsay.simulation.room import FLOOR_Z_M
from showsay.simulation.scenario import RandomStream, Scenario

_SKIN_COLORS = (235, 190, 165), (200, 150, 115), (140, 95, 70), (90, 60, 45)
_GLOVE_COLOR = 90, 130, 210
_UPPER_ARM_M, _FOREARM_M, _SPINE_M, _SHOULDER_OFFSET_M = 0.31, 0.28, 0.48, 0.18
_WRIST_M = np.array([0.07, 0, 0.035])  # in the hand's frame
_MAX_PINCH_WIDTH_M = 0.11  # a wider object is held by its edge
_REACH_DURATION_S, _GRASP_DURATION_S = 0.6, 0.1
_POSTURE_SAMPLE_COUNT = 40
_UP = np.array([0.0, 0.0, 1.0])


class HandStart(StrEnum):
    """Where the moving hand is in the first frame."""

    WITHDRAWN = "withdrawn"  # at the table's edge
    NEAR = "near"  # 5 to 12 cm from its grasp
    HOLDING = "holding"


_HAND_START_PROBABILITIES = 0.4, 0.4, 0.2


@dataclass(frozen=True, eq=False)
class _Posture:
    hip_m: Floats
    forward: Floats  # horizontal unit vector towards the table
    spine: Floats  # unit vector from the hip to the neck
    lateral: Floats  # horizontal unit vector towards the moving arm

    @property
    def neck_m(self) -> Floats:
        return self.hip_m + _SPINE_M * self.spine

    @property
    def shoulder_m(self) -> Floats:
        return self.neck_m + _SHOULDER_OFFSET_M * self.lateral


class Teacher:
    """A person who sits or stands at the table and leans far enough to reach the whole path.

    Attributes:
        hand_start: Where the moving hand is in the first frame.
        static_body: Everything but the moving arm, in the table's frame.
    """

    def __init__(self, scenario: Scenario, table_size_m: tuple[float, float]) -> None:
        rng = scenario.create_rng(RandomStream.TEACHER)
        self._scenario, self._trajector = scenario, scenario.props[scenario.meaning[TRAJECTOR]]
        self.hand_start = list(HandStart)[rng.choice(len(HandStart), p=_HAND_START_PROBABILITIES)]
        posture = _draw_posture(rng, table_size_m, scenario.path_m)
        self._posture = posture
        self._withdrawn_m = (posture.hip_m + 0.2 * posture.forward + 0.24 * posture.lateral) * [1, 1, 0]
        self._withdrawn_m[2] = 0.07
        near_direction = _normalize_vector(rng.normal(0, 0.3, 3) * [1, 1, 0] - posture.forward + 0.7 * _UP)
        self._near_offset_m = near_direction * rng.uniform(0.05, 0.12)

        self._skin_rgb, self._shirt_rgb = _SKIN_COLORS[rng.integers(4)], draw_color(rng)
        self._hand_rgb = _GLOVE_COLOR if rng.random() < 0.2 else self._skin_rgb
        self._sleeve_rgb = self._shirt_rgb if rng.random() < 0.5 else self._skin_rgb
        width_m = self._trajector.footprint_size_m[1]
        holds_edge = width_m > _MAX_PINCH_WIDTH_M
        self._grasp_offset_m = 0.8 * width_m / 2 if holds_edge else 0.0
        self._hand = _build_hand(0.015 if holds_edge else 0.45 * width_m + 0.004, self._hand_rgb)
        upper_arm, forearm = self._build_arm(
            (0, 0, 0), (0, 0, _UPPER_ARM_M), (0, 0, _UPPER_ARM_M + _FOREARM_M)
        )
        self._upper_arm, self._forearm = Body(*upper_arm), Body(*forearm)
        self.static_body = Body(*self._build_trunk(rng), *self._build_idle_arm(rng))

    def pose_arm(self, time_s: float) -> list[tuple[Body, Pose]]:
        """Return the hand, the forearm and the upper arm at `time_s`, each with its pose."""
        shoulder_m, hand_m = self._posture.shoulder_m, self._compute_hand_position(time_s)
        # The heading is taken from behind the shoulder, so it is stable when the hand passes below it.
        backward_m = shoulder_m - 0.3 * self._posture.forward - hand_m
        hand = Pose.from_yaw(hand_m, np.arctan2(backward_m[1], backward_m[0]))
        wrist_m = hand.transform_points(_WRIST_M)
        elbow_m = _solve_elbow(shoulder_m, wrist_m, self._posture.lateral - 0.5 * self._posture.forward)
        forearm_axis, upper_arm_axis = (
            _normalize_vector(wrist_m - elbow_m),
            _normalize_vector(elbow_m - shoulder_m),
        )
        return [
            (self._hand, hand),
            (self._forearm, _align_z_axis(elbow_m - _UPPER_ARM_M * forearm_axis, forearm_axis)),
            (self._upper_arm, _align_z_axis(elbow_m - _UPPER_ARM_M * upper_arm_axis, upper_arm_axis)),
        ]

    def _compute_hand_position(self, time_s: float) -> Floats:
        scenario = self._scenario
        center_m = scenario.get_positions_m(time_s)[scenario.meaning[TRAJECTOR]]
        grasp_m = center_m + _UP * self._trajector.height_m / 2 - self._posture.forward * self._grasp_offset_m
        if landmark_name := scenario.meaning.get(LANDMARK):
            landmark = scenario.props[landmark_name]
            distance_m = np.hypot(*(center_m - scenario.starts_m[landmark_name])[:2])
            if landmark.opening and distance_m < landmark.opening.diameter_m / 2:
                grasp_m[2] = max(grasp_m[2], landmark.height_m)  # the palm stays above the rim

        before_grasp_s = scenario.times_s[0] - _GRASP_DURATION_S - time_s
        after_release_s = time_s - scenario.times_s[-1] - _GRASP_DURATION_S
        if before_grasp_s > 0 and self.hand_start is not HandStart.HOLDING:
            is_near = self.hand_start is HandStart.NEAR
            idle_m, idle_s = grasp_m + self._near_offset_m if is_near else self._withdrawn_m, before_grasp_s
        elif after_release_s > 0 and scenario.releases_trajector:
            idle_m, idle_s = self._withdrawn_m, after_release_s
        else:
            return grasp_m
        phase = min(idle_s / _REACH_DURATION_S, 1)
        arch_m = 0.3 * np.linalg.norm(idle_m - grasp_m) * np.sin(np.pi * phase)
        return np.asarray(grasp_m + (idle_m - grasp_m) * phase**2 * (3 - 2 * phase) + _UP * arch_m)

    def _build_arm(
        self, shoulder_m: Floats | Triple, elbow_m: Floats | Triple, wrist_m: Floats | Triple
    ) -> tuple[list[Part], list[Part]]:
        """Return the parts of the upper arm, and those of the forearm."""
        cuff_m = 0.4 * np.asarray(elbow_m) + 0.6 * np.asarray(wrist_m)
        return [Part(build_capsule(shoulder_m, elbow_m, 0.044), self._shirt_rgb, 0.2)], [
            Part(build_capsule(elbow_m, cuff_m, 0.036), self._sleeve_rgb),
            Part(build_capsule(cuff_m, wrist_m, 0.027), self._skin_rgb),
        ]

    def _build_trunk(self, rng: np.random.Generator) -> list[Part]:
        posture, trousers_rgb = self._posture, draw_color(rng, 25, 110)
        head_m = posture.neck_m + 0.2 * _normalize_vector(posture.spine + 0.3 * _UP)
        other_shoulder_m = 2 * posture.neck_m - posture.shoulder_m
        parts = [
            Part(build_capsule(posture.shoulder_m, other_shoulder_m, 0.062), self._shirt_rgb, 0.2),
            Part(build_capsule(posture.neck_m, head_m, 0.048), self._skin_rgb),
            Part(build_ellipsoid(head_m, (0.082, 0.082, 0.105)), self._skin_rgb),
            Part(
                build_ellipsoid(head_m + 0.025 * (_UP - posture.forward), (0.088, 0.088, 0.095)),
                draw_color(rng, 25, 70),
                0.3,
            ),
        ]
        for offset_m in np.outer([-0.07, 0, 0.07], posture.lateral):
            hip_m, chest_m = posture.hip_m + offset_m, posture.neck_m - 0.07 * posture.spine + offset_m
            parts.append(Part(build_capsule(hip_m, chest_m, 0.1), self._shirt_rgb, 0.2))
        for hip_m in posture.hip_m + np.outer([-0.09, 0.09], posture.lateral):
            parts.append(
                Part(build_capsule(hip_m - 0.1 * _UP, (hip_m[0], hip_m[1], FLOOR_Z_M), 0.078), trousers_rgb)
            )
        return parts

    def _build_idle_arm(self, rng: np.random.Generator) -> list[Part]:
        """Rest the other hand on the table in half of the episodes that leave space for it."""
        posture, scenario = self._posture, self._scenario
        shoulder_m = 2 * posture.neck_m - posture.shoulder_m
        wrist_m = (posture.hip_m + 0.19 * posture.forward - 0.24 * posture.lateral) * [1, 1, 0] + 0.028 * _UP
        palm_m = wrist_m + 0.05 * posture.forward - 0.011 * _UP
        occupied_m = np.vstack([scenario.path_m, *scenario.starts_m.values()])
        max_radius_m = max(scenario.props[name].radius_m for name in scenario.starts_m)
        has_space = np.hypot(*(occupied_m - palm_m).T[:2]).min() > max_radius_m + 0.11
        hand = []
        if rng.random() < 0.5 and has_space:
            hand.append(Part(build_ellipsoid(palm_m, (0.045, 0.045, 0.017)), self._hand_rgb))
            for spread_m in np.outer([-0.03, -0.01, 0.01, 0.03], posture.lateral):
                tip_m = palm_m + 0.1 * posture.forward + 1.4 * spread_m - 0.008 * _UP
                hand.append(Part(build_capsule(palm_m + spread_m, tip_m, 0.009), self._hand_rgb))
        else:
            wrist_m = posture.hip_m - 0.23 * posture.lateral - 0.03 * _UP
            hand.append(Part(build_ellipsoid(wrist_m - 0.06 * _UP, (0.035, 0.035, 0.07)), self._hand_rgb))
        elbow_m = _solve_elbow(shoulder_m, wrist_m, -posture.forward - 0.5 * posture.lateral)
        upper_arm, forearm = self._build_arm(shoulder_m, elbow_m, wrist_m)
        return [*upper_arm, *forearm, *hand]


def _draw_posture(rng: np.random.Generator, table_size_m: tuple[float, float], path_m: Floats) -> _Posture:
    """Draw postures opposite the camera or at an end of the table until one reaches all of `path_m`."""
    distances_m: dict[_Posture, float] = {}
    for _ in range(_POSTURE_SAMPLE_COUNT):
        if end := rng.choice([-1, 0, 0, 1]):
            edge_m, forward = [end * table_size_m[0] / 2, rng.uniform(-0.05, 0.2)], np.array([-end, 0.0, 0.0])
        else:
            edge_m, forward = [rng.uniform(-0.35, 0.35), table_size_m[1] / 2], np.array([0.0, -1.0, 0.0])
        is_seated = rng.random() < 0.6
        hip_z_m, lean_rad = (-0.2, rng.uniform(0.05, 0.4)) if is_seated else (0.1, rng.uniform(0.1, 0.9))
        posture = _Posture(
            np.array([*edge_m, hip_z_m]) - forward * (0.19 if is_seated else 0.12),
            forward,
            forward * np.sin(lean_rad) + _UP * np.cos(lean_rad),
            # At an end of the table, the arm nearer to the camera would hide objects.
            np.array([0.0, 1.0, 0.0]) if end else np.array([rng.choice([-1.0, 1.0]), 0.0, 0.0]),
        )
        distances_m[posture] = np.linalg.norm(path_m + 0.05 * _UP - posture.shoulder_m, axis=1).max()
        if distances_m[posture] < _UPPER_ARM_M + _FOREARM_M:
            break
    return min(distances_m, key=distances_m.__getitem__)


def _solve_elbow(shoulder_m: Floats, wrist_m: Floats, bend_direction: Floats) -> Floats:
    """Solve two-link inverse kinematics. Out of reach, the arm is straight and ends at the wrist."""
    axis = _normalize_vector(shoulder_m - wrist_m)
    span_m = np.linalg.norm(shoulder_m - wrist_m)
    axial_m = np.clip((span_m**2 + _FOREARM_M**2 - _UPPER_ARM_M**2) / (2 * span_m), -_FOREARM_M, _FOREARM_M)
    radial = _normalize_vector(bend_direction - axis * (bend_direction @ axis))
    return np.asarray(wrist_m + axis * axial_m + radial * np.sqrt(_FOREARM_M**2 - axial_m**2))


def _build_hand(half_gap_m: float, rgb: Triple) -> Body:
    """Build a hand that points along -x and pinches an object whose top is at the origin."""
    parts = [Part(build_ellipsoid((0.035, 0, 0.022), (0.05, 0.042, 0.018)), rgb)]
    for x, side in (0.01, -1), (-0.012, 1), (0.008, 1), (0.028, 1):
        knuckle = (x + 0.008, side * (half_gap_m + 0.004), 0.008)
        parts += [
            Part(build_capsule((x + 0.02, side * 0.02, 0.024), knuckle, 0.009), rgb),
            Part(build_cylinder(knuckle, (x, side * half_gap_m, -0.04), 0.008), rgb),
        ]
    return Body(*parts)


def _align_z_axis(origin_m: Floats, axis: Floats) -> Pose:
    """Return the pose at `origin_m` whose z axis is the unit vector `axis` and whose x axis is level."""
    heading_rad, (x, y, z) = np.arctan2(axis[1], axis[0]), axis
    cos, sin = np.cos(heading_rad), np.sin(heading_rad)
    return Pose(origin_m, np.array([[-sin, -z * cos, x], [cos, -z * sin, y], [0, np.hypot(x, y), z]]))


def _normalize_vector(vector: Floats) -> Floats:
    return np.asarray(vector / np.linalg.norm(vector))
