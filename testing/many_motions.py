"""Lessons of many motions, as tracks with synthesized English speech, and the validation of their plans."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from showsay.simulation.speech_synthesis import synthesize_utterance
from testing.commands import TOOLS_DIRECTORY
from testing.simulated_lessons import write_audio, write_tracks

OBJECTS = "cup", "box", "ball", "apple", "pencil", "bottle"
_PHASES = np.linspace(0, 1, 41)
_ARCH = np.sin(np.pi * _PHASES)
_REST_HEIGHT_M = 0.03
_HEADINGS = {"left": -1, "right": 1, "back": 1j, "front": -1j}


@dataclass(frozen=True)
class MotionSpec:
    """A phrase, with {0} for the trajector and {1} for any landmark, and its path."""

    phrase: str
    build_path: Callable
    """Maps the complex start and landmark positions, and a size near 1, to planar positions and heights."""
    start_distances_m: tuple = (0.25, 0.4)  # from the landmark

    @property
    def has_landmark(self):
        return "{1}" in self.phrase

    def compute_path_m(self, start_m, landmark_m, size=1.0):
        planar_m, heights_m = np.broadcast_arrays(*self.build_path(start_m, landmark_m, size))
        return np.column_stack([planar_m.real, planar_m.imag, _REST_HEIGHT_M + heights_m.real])


def _displace(offset_m, arch_m=0.0, rise_m=0.0, wave_m=0.0):
    def build_path(start_m, _, size):
        wave = wave_m * np.sin(4 * np.pi * _PHASES) * 1j * np.sign(offset_m)
        return start_m + size * (offset_m * _PHASES + wave), size * (arch_m * _ARCH + rise_m * _PHASES)

    return build_path


def _approach(get_offset_m, arch_m=0.0, rise_m=0.0):
    """The path ends at `get_offset_m(bearing of the start)` from the landmark."""

    def build_path(start_m, landmark_m, size):
        end_m = landmark_m + size * get_offset_m(np.sign(start_m - landmark_m))
        return start_m + (end_m - start_m) * _PHASES, size * arch_m * _ARCH + rise_m * _PHASES

    return build_path


def _place_beside(side, arch_m=0.0):
    return _approach(lambda _: 0.12 * _HEADINGS[side], arch_m)


def _circle(direction):
    return lambda start_m, _, size: (
        start_m + 0.09 * size * (np.exp(2j * np.pi * direction * _PHASES) - 1),
        0,
    )


def _shake(axis):
    return lambda start_m, _, size: (start_m + 0.07 * size * axis * np.sin(2 * np.pi * _PHASES), 0)


def _orbit(start_m, landmark_m, _):
    return landmark_m + (start_m - landmark_m) * np.exp(2j * np.pi * _PHASES), 0


_DIRECTIONS = {"left": "to the left", "right": "to the right", "back": "backward", "front": "forward"}
_SIDES = {"left": "to the left of", "right": "to the right of", "back": "behind", "front": "in front of"}
_MANNERS = {"slide": {}, "toss": {"arch_m": 0.14}, "raise": {"rise_m": 0.15}, "wiggle": {"wave_m": 0.04}}

MOTION_SETS = {
    "manners": [
        MotionSpec(f"{verb} the {{0}} {words}", _displace(0.2 * _HEADINGS[side], **manner))
        for (verb, manner), (side, words) in product(_MANNERS.items(), _DIRECTIONS.items())
    ],
    "sides": [
        spec
        for (verb, arch_m), side in product([("slide", 0), ("toss", 0.14)], _HEADINGS)
        for spec in (
            MotionSpec(f"{verb} the {{0}} {_DIRECTIONS[side]}", _displace(0.2 * _HEADINGS[side], arch_m)),
            MotionSpec(f"{verb} the {{0}} {_SIDES[side]} the {{1}}", _place_beside(side, arch_m)),
        )
    ],
    "verbs": [
        *(
            MotionSpec(f"{verb} the {{0}}", _displace(length_m * heading, arch_m))
            for verbs, length_m, arch_m in [
                (("sweep", "shove", "push", "pull"), 0.25, 0),
                (("fling", "throw", "launch", "deliver"), 0.25, 0.15),
                (("nudge", "tap"), 0.07, 0),
            ]
            for verb, heading in zip(verbs, _HEADINGS.values(), strict=False)
        ),
        *(
            MotionSpec(f"{verb} the {{0}} by the {{1}}", _place_beside(side, arch_m))
            for verbs, arch_m in [
                (("park", "dock", "hide", "present"), 0),
                (("settle", "land", "bury", "display"), 0.14),
            ]
            for verb, side in zip(verbs, _HEADINGS, strict=True)
        ),
        MotionSpec("lift the {0}", _displace(0j, rise_m=0.18)),
        MotionSpec("bounce the {0}", _displace(0j, arch_m=0.15)),
        MotionSpec("stir the {0}", _circle(1)),
        MotionSpec("whirl the {0}", _circle(-1)),
        MotionSpec("shake the {0}", _shake(1)),
        MotionSpec("rock the {0}", _shake(1j)),
        MotionSpec("center the {0}", lambda start_m, *_: (start_m * (1 - _PHASES), 0)),
        MotionSpec("bring the {0} near the {1}", _approach(lambda bearing: 0.09 * bearing)),
        MotionSpec("take the {0} away from the {1}", _approach(lambda bearing: 0.33 * bearing), (0.09, 0.13)),
        MotionSpec("stack the {0} on the {1}", _approach(lambda _: 0, 0.1, 0.06)),
        MotionSpec(
            "jump the {0} over the {1}", _approach(lambda bearing: -0.15 * bearing, 0.15), (0.14, 0.25)
        ),
        MotionSpec("walk the {0} around the {1}", _orbit, (0.12, 0.2)),
    ],
}  # fmt: skip
"""16 motions whose phrases share words, without and with landmarks, and 30 that each have their own verb."""


@dataclass(frozen=True)
class MotionEpisode:
    """A lesson row and its ground truth."""

    row: dict
    meaning: dict
    starts_m: dict  # complex, by object
    motion_set: str

    def find_plan_error(self, plan):
        """Return None if the commanded motion is the one whose ideal path is nearest to that of `plan`."""
        if plan.path is None:
            return plan.reason
        objects = {role: name for role, name in self.meaning.items() if role != "motion"}
        if {role: name for role, name in plan.meaning.items() if role != "motion"} != objects:
            return f"The objects are {plan.meaning}."
        start_m, landmark_m = (self.starts_m.get(objects.get(role)) for role in ("trajector", "landmark"))
        path_m = _resample_path(plan.path[:, 1:])
        errors_m = {
            _name_motion(spec): np.linalg.norm(
                _resample_path(spec.compute_path_m(start_m, landmark_m)) - path_m, axis=1
            )
            @ np.append(np.full(len(path_m) - 1, 1 / len(path_m)), 1)  # the end counts as much as the rest
            for spec in MOTION_SETS[self.motion_set]
            if spec.has_landmark == ("landmark" in objects)
        }
        nearest = min(errors_m, key=errors_m.get)
        return None if nearest == self.meaning["motion"] else f"The path is nearest to {nearest!r}."


def build_motion_lesson(motion_set, seed):
    """Return six unlabeled episodes and two test commands for each motion. The speech is cached on disk."""
    directory = TOOLS_DIRECTORY / "bench" / f"motions-{motion_set}-{seed}"
    directory.mkdir(parents=True, exist_ok=True)
    specs = MOTION_SETS[motion_set]
    episodes, count = build_motion_episodes(directory, motion_set, specs, seed, 8), 6 * len(specs)
    return [episodes[index] for index in np.random.default_rng(seed).permutation(count)], episodes[count:]


def build_motion_episodes(directory, motion_set, specs, seed, repetition_count):
    """Return an episode of each of `specs`, which are of `motion_set`, and then the next of each."""
    episodes = []
    for repetition, (index, spec) in product(range(repetition_count), enumerate(specs)):
        rng = np.random.default_rng([seed, index, repetition])
        episodes.append(_write_episode(directory / f"{index}-{repetition}", motion_set, spec, rng))
    return episodes


def _name_motion(spec):
    return " ".join(spec.phrase.replace("the {0}", "").replace("the {1}", "").split())


def _write_episode(stem, motion_set, spec, rng):
    names = rng.permutation(OBJECTS)[: rng.integers(2, 5)].tolist()
    positions_m, path_m = _sample_layout(spec, len(names), rng)
    meaning = {"trajector": names[0], "motion": _name_motion(spec)}
    if spec.has_landmark:
        meaning["landmark"] = names[1]
    duration_s = rng.uniform(1.2, 2.2)
    rows = []
    for time_s in np.arange(0, duration_s + 1, 1 / 30).tolist():
        phase = np.clip((time_s - 0.5) / duration_s, 0, 1)
        centers_m = np.column_stack([positions_m.real, positions_m.imag, np.full(len(names), _REST_HEIGHT_M)])
        centers_m[0] = [np.interp(phase**2 * (3 - 2 * phase), _PHASES, axis) for axis in path_m.T]
        centers_m += rng.normal(0, 0.003, centers_m.shape)
        rows += [
            [round(time_s, 4), name, *center_m]
            for name, center_m in zip(names, centers_m.round(4), strict=True)
        ]
    row = {"audio": stem.with_suffix(".wav"), "tracks": write_tracks(stem.with_suffix(".csv"), rows)}
    if not row["audio"].exists():
        write_audio(row["audio"], synthesize_utterance(spec.phrase.format(*names), "en", rng))
    return MotionEpisode(row, meaning, dict(zip(names, positions_m, strict=True)), motion_set)


def _sample_layout(spec, object_count, rng):
    """Return the objects' complex positions, the trajector's first, and a path that hits none of them."""
    while True:
        positions_m = rng.uniform(-0.4, 0.4, object_count) + 1j * rng.uniform(-0.3, 0.3, object_count)
        if spec.has_landmark:
            bearing = np.exp(2j * np.pi * rng.random())
            positions_m[0] = positions_m[1] + rng.uniform(*spec.start_distances_m) * bearing
        path_m = spec.compute_path_m(*positions_m[:2], rng.uniform(0.85, 1.15))
        path_m[:, :2] += np.outer(_ARCH, rng.normal(0, 0.008, 2)) + np.outer(_PHASES, rng.normal(0, 0.01, 2))
        clearances_m = np.abs(path_m[:, :2] @ [1, 1j] - positions_m[1:, None])
        if spec.has_landmark:
            clearances_m[0] += np.where(path_m[:, 2] > _REST_HEIGHT_M + 0.05, np.inf, 0)
        is_spread = all(abs(first - second) > 0.085 for first, second in combinations(positions_m, 2))
        if is_spread and clearances_m.min() > 0.08 and abs(positions_m[0]) > 0.12:
            return positions_m, path_m


def _resample_path(path_m):
    lengths_m = np.append(0, np.linalg.norm(np.diff(path_m, axis=0), axis=1).cumsum())
    return np.column_stack([np.interp(_PHASES * lengths_m[-1], lengths_m, axis) for axis in path_m.T])
