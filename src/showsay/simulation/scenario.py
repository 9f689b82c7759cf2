"""The ground truth of a simulated episode: its layout and motion, in the table's frame with z up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import count, permutations

import numpy as np
from scipy.interpolate import CubicSpline

from showsay.arrays import Bools, Floats
from showsay.domain.meaning import LANDMARK, MOTION, TRAJECTOR, Meaning
from showsay.errors import BadInputError
from showsay.simulation.object_sets import PAPER, SOLO_MOTIONS, get_object_set
from showsay.simulation.props import Prop

REACH_M = np.array([0.33, 0.22])  # half the sides of the area in which objects are moved
_PATH_POINT_COUNT = 61
_DESCENT_START = 0.75  # the fraction of an "into" path after which the trajector only descends


class RandomStream(IntEnum):
    """The independent uses of `Scenario.appearance_seed`."""

    LIGHT = 1
    ROOM = 2
    TEACHER = 3
    POSES = 4
    DEPTH_LAG = 5


@dataclass(frozen=True, eq=False)
class Scenario:
    """One episode: the objects' initial positions, the trajector's path and the camera's pose."""

    meaning: Meaning
    starts_m: Mapping[str, Floats]  # every object's center
    times_s: Floats  # (T,) the instants of `path_m`; the hand arrives before them and leaves after
    path_m: Floats  # (T, 3) the trajector's center
    duration_s: float
    world_to_camera: Floats  # (4, 4)
    appearance_seed: int  # seeds the lighting, the colors, the teacher's position and the objects' yaw
    object_set: str = PAPER

    @property
    def props(self) -> Mapping[str, Prop]:
        """All objects of the scenario's set, by name."""
        return get_object_set(self.object_set).get_props()

    @property
    def releases_trajector(self) -> bool:
        return self.meaning[MOTION] != "up"

    def create_rng(self, stream: RandomStream) -> np.random.Generator:
        """Return a new generator, determined by `appearance_seed` and `stream` alone."""
        return np.random.default_rng([self.appearance_seed, stream])

    def get_positions_m(self, time_s: float) -> dict[str, Floats]:
        """Return each object's (3,) center at `time_s`, by name."""
        trajector_m = np.array([np.interp(time_s, self.times_s, axis) for axis in self.path_m.T])
        return {**self.starts_m, self.meaning[TRAJECTOR]: trajector_m}

    def to_camera(self, points_m: Floats) -> Floats:
        """Map (..., 3) points from the table's frame to the camera's."""
        return np.asarray(points_m @ self.world_to_camera[:3, :3].T + self.world_to_camera[:3, 3])

    def from_camera(self, points_m: Floats) -> Floats:
        """Map (..., 3) points from the camera's frame to the table's."""
        return np.asarray((points_m - self.world_to_camera[:3, 3]) @ self.world_to_camera[:3, :3])


def list_meanings(motion: str, object_set: str = PAPER) -> list[Meaning]:
    """Return every meaning with `motion` that the objects of the named set can perform."""
    objects = get_object_set(object_set)
    if motion in SOLO_MOTIONS:
        return [{TRAJECTOR: name, MOTION: motion} for name in objects.get_props()]
    return [
        {TRAJECTOR: trajector, MOTION: motion, LANDMARK: landmark}
        for trajector, landmark in permutations(objects.get_props(), 2)
        if objects.allows_meaning(trajector, motion, landmark)
    ]


def sample_meaning(
    rng: np.random.Generator, held_out: Sequence[Meaning] = (), object_set: str = PAPER
) -> Meaning:
    """Draw a motion of the named set, then its objects, avoiding the meanings in `held_out`.

    Raises:
        BadInputError: `object_set` is unknown, or all of its meanings are held out.
    """
    meanings_by_motion = [
        [meaning for meaning in list_meanings(motion, object_set) if meaning not in held_out]
        for motion in get_object_set(object_set).motions
    ]
    meanings_by_motion = [candidates for candidates in meanings_by_motion if candidates]
    if not meanings_by_motion:
        raise BadInputError("Every combination of motion and objects has been used.")
    candidates = meanings_by_motion[rng.integers(len(meanings_by_motion))]
    return candidates[rng.integers(len(candidates))]


def sample_scenario(
    rng: np.random.Generator, meaning: Meaning | None = None, object_set: str = PAPER
) -> Scenario:
    """Lay out 2 to 4 objects of the named set and a path for `meaning`, or for a random meaning.

    Raises:
        BadInputError: `object_set` is unknown, or its objects cannot perform `meaning`.
    """
    objects = get_object_set(object_set)
    props, meaning = objects.get_props(), meaning or sample_meaning(rng, object_set=object_set)
    if meaning[MOTION] not in objects.motions or meaning not in list_meanings(meaning[MOTION], object_set):
        raise BadInputError(f"Object set '{object_set}' cannot perform the meaning {meaning}.")
    role_names = [meaning[role] for role in (TRAJECTOR, LANDMARK) if role in meaning]
    distractor_names = [
        str(name) for name in rng.permutation([name for name in props if name not in role_names])
    ]
    names = (role_names + distractor_names)[: rng.integers(2, 5)]
    for attempt in count(1):
        starts_m = {name: _sample_position(props[name], rng) for name in names}
        path_m = _sample_path(meaning, props, starts_m, rng)
        if path_m is not None and _is_feasible_layout(meaning, props, starts_m, path_m):
            break
        if objects.max_layout_attempts and attempt % objects.max_layout_attempts == 0:
            names = names[: max(len(names) - 1, 2)]
    assert path_m is not None
    # A bell-shaped speed profile (minimum jerk), skewed by a random amount.
    phase = np.linspace(0, 1, _PATH_POINT_COUNT)
    skewed_phase = phase ** rng.uniform(0.8, 1.3)
    progress = 10 * skewed_phase**3 - 15 * skewed_phase**4 + 6 * skewed_phase**5
    start_delay_s, motion_duration_s = rng.uniform(0.5, 0.9), rng.uniform(1.0, 2.2)
    return Scenario(
        meaning,
        starts_m,
        start_delay_s + phase * motion_duration_s,
        CubicSpline(phase, path_m)(progress),
        start_delay_s + motion_duration_s + rng.uniform(0.3, 0.8),
        _sample_camera_pose(rng),
        int(rng.integers(2**32)),
        object_set,
    )


def _sample_position(prop: Prop, rng: np.random.Generator) -> Floats:
    return np.append(rng.uniform(-REACH_M, REACH_M), prop.height_m / 2)


def _compute_heading_vector(angle: float | Floats) -> Floats:
    return np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)


def _sample_path(
    meaning: Meaning, props: Mapping[str, Prop], starts_m: Mapping[str, Floats], rng: np.random.Generator
) -> Floats | None:
    """Return the trajector's (T, 3) path, or None if the layout `starts_m` does not suit the motion."""
    phase = np.linspace(0, 1, _PATH_POINT_COUNT)[:, None]
    up, arch = np.array([0.0, 0.0, 1.0]), np.sin(np.pi * phase)
    start_m, trajector = starts_m[meaning[TRAJECTOR]], props[meaning[TRAJECTOR]]
    # A hand deviates sideways, and sometimes lifts an object that it could have slid.
    lateral_noise_m = (
        arch * rng.normal(0, 0.012, 3) + np.sin(2 * np.pi * phase) * rng.normal(0, 0.005, 3)
    ) * (1 - up)
    lift_m = arch * up * rng.choice([0, rng.uniform(0.005, 0.035)])
    angle = rng.uniform(0, 2 * np.pi)
    if meaning[MOTION] == "up":
        return (
            start_m
            + phase * (up * rng.uniform(0.1, 0.22) + _compute_heading_vector(angle) * rng.uniform(0, 0.04))
            + lateral_noise_m
        )
    if meaning[MOTION] == "circle":
        angles_rad = angle + phase[:, 0] * 2 * np.pi * rng.choice([-1, 1]) * rng.uniform(0.92, 1.05)
        return (
            start_m
            + rng.uniform(0.06, 0.11) * (_compute_heading_vector(angles_rad) - _compute_heading_vector(angle))
            + lateral_noise_m
            + lift_m
        )

    landmark_m, landmark = starts_m[meaning[LANDMARK]], props[meaning[LANDMARK]]
    contact_distance_m = trajector.radius_m + landmark.radius_m
    offset_m = (start_m - landmark_m)[:2]
    distance_m = np.hypot(*offset_m)
    gap_m, bearing = distance_m - contact_distance_m, np.arctan2(offset_m[1], offset_m[0])
    anchor_m = np.append(landmark_m[:2], start_m[2])
    match meaning[MOTION]:
        case "closer" if gap_m > 0.15:
            end_m = anchor_m + _compute_heading_vector(bearing + rng.normal(0, 0.2)) * (
                contact_distance_m + rng.uniform(-0.01, 0.05)
            )
            return np.asarray(start_m + phase * (end_m - start_m) + lateral_noise_m + lift_m)
        case "away" if gap_m < 0.09:
            return (
                start_m
                + phase * _compute_heading_vector(bearing + rng.normal(0, 0.2)) * rng.uniform(0.14, 0.3)
                + lateral_noise_m
                + lift_m
            )
        case "onto" | "over" if 0.04 < gap_m < 0.3:
            is_onto = meaning[MOTION] == "onto"
            end_offset_m = rng.uniform(0, 0.012) if is_onto else contact_distance_m + rng.uniform(0.03, 0.12)
            end_m = (
                anchor_m
                - _compute_heading_vector(angle if is_onto else bearing + rng.normal(0, 0.12)) * end_offset_m
            )
            if is_onto:
                end_m[2] += landmark.get_rest_height(inside=False)
            progress = phase * phase * (3 - 2 * phase)
            path_m = start_m + progress * (end_m - start_m) + lateral_noise_m
            is_above = np.hypot(*(path_m - landmark_m).T[:2]) < contact_distance_m
            surface_m = landmark.get_rest_height(inside=False) if is_onto else landmark.height_m
            return _add_arch(path_m, is_above, surface_m + trajector.height_m / 2, rng)
        case "into" if landmark.opening and 0.04 < gap_m < 0.3:
            clearance_m = landmark.opening.diameter_m / 2 - trajector.radius_m
            end_m = anchor_m + _compute_heading_vector(angle) * rng.uniform(0, 0.25 * clearance_m)
            end_m[2] += landmark.get_rest_height(inside=True)
            approach_phase = np.minimum(phase / _DESCENT_START, 1)
            progress = approach_phase * approach_phase * (3 - 2 * approach_phase)
            path_m = start_m + progress * (end_m - start_m) + lateral_noise_m * (1 - progress)
            distances_m = np.hypot(*(path_m - landmark_m).T[:2])
            above_rim = (distances_m < contact_distance_m) & (distances_m > clearance_m / 2)
            return _add_arch(path_m, above_rim, landmark.height_m + trajector.height_m / 2, rng)
    return None


def _add_arch(path_m: Floats, must_clear: Bools, min_height_m: float, rng: np.random.Generator) -> Floats:
    """Arch a (T, 3) path so that it is above `min_height_m` at the (T,) points of `must_clear`."""
    profile = np.sin(np.pi * np.linspace(0, 1, len(path_m))) ** rng.uniform(0.8, 1.2)
    rise_m = ((min_height_m - path_m[:, 2]) / np.maximum(profile, 0.05))[must_clear].max()
    return np.asarray(path_m + np.outer(profile, [0, 0, 1]) * (rise_m + rng.uniform(0.02, 0.06)))


def _is_feasible_layout(
    meaning: Meaning, props: Mapping[str, Prop], starts_m: Mapping[str, Floats], path_m: Floats
) -> bool:
    """Return whether the path stays in reach and hits no distractor. Objects may touch each other."""
    for name, other_name in permutations(starts_m, 2):
        is_swept = name == meaning[TRAJECTOR] and other_name != meaning.get(LANDMARK)
        positions_m = path_m if is_swept else starts_m[name][None]
        if np.hypot(*(positions_m - starts_m[other_name]).T[:2]).min() < 0.92 * (
            props[name].radius_m + props[other_name].radius_m
        ):
            return False
    return bool((np.abs(path_m[:, :2]) <= REACH_M + 0.02).all() and path_m[:, 2].max() < 0.32)


def _sample_camera_pose(rng: np.random.Generator) -> Floats:
    pitch, yaw, roll = np.radians([rng.uniform(32, 55), rng.uniform(-15, 15), rng.uniform(-4, 4)])
    forward = np.array([np.sin(yaw) * np.cos(pitch), np.cos(yaw) * np.cos(pitch), -np.sin(pitch)])
    horizontal = np.array([np.cos(yaw), -np.sin(yaw), 0])
    right = np.cos(roll) * horizontal + np.sin(roll) * np.cross(forward, horizontal)
    pose = np.eye(4)
    pose[:3, :3] = right, np.cross(forward, right), forward
    pose[:3, 3] = -pose[:3, :3] @ (np.array([0, 0, 0.08]) - forward * rng.uniform(0.9, 1.1))
    return pose
