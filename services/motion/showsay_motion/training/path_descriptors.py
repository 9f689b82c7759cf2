"""Summarizes an episode by every quantity in which two motions may differ, for testing whether they do.

Unlike the HMM's features, these include the table's axes and the path's size.
"""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay_motion.models.direction_prior import compute_sides, compute_turn_directions
from showsay_motion.path_geometry import compute_path_lengths_m, project_to_plane
from showsay_motion.preprocessing.candidates import Candidate, extract_candidates
from showsay_motion.preprocessing.containment import ends_inside_landmark
from showsay_motion.preprocessing.features import compute_landmark_features


@dataclass(frozen=True)
class DescriptorConfig:
    """The least by which a teacher's repetitions vary. Assumed, and checked on ecat-events and simulation."""

    position_std_m: float = 0.015
    ratio_std: float = 0.1  # of a log ratio, a direction or a fraction


CONFIG = DescriptorConfig()

_LANDMARK_FEATURE_COUNT = 10


def describe_event(scene: Scene, event: Event) -> Floats:
    """Return the descriptor of `event`, in units of its noise, or an empty one if `scene` does not show it.

    The features that need a landmark are NaN without one.
    """
    for candidate in extract_candidates(scene):
        if (candidate.trajector.id, candidate.landmark_id) == (event.trajector_id, event.landmark_id):
            return np.concatenate([_describe_path(candidate.path_m), _describe_landmark(candidate)])
    return np.zeros(0)


def _describe_path(path_m: Floats) -> Floats:
    offsets_m = path_m - path_m[0]
    planar_m = project_to_plane(offsets_m)
    length_m = float(compute_path_lengths_m(path_m[None])[0])
    chord_m, mean_offset_m = planar_m[-1], planar_m.mean()
    # Squaring a direction identifies it with its opposite, which gives the axis of a shake.
    centered_m = planar_m - mean_offset_m
    axis = (centered_m**2).mean() / ((np.abs(centered_m) ** 2).mean() + CONFIG.position_std_m**2)
    deviations_m = np.abs((planar_m * np.exp(-1j * np.angle(chord_m))).imag)
    heading = chord_m / (abs(chord_m) + CONFIG.position_std_m)
    positions_m = [*offsets_m[-1], *path_m[-1, :2], offsets_m[:, 2].max(), deviations_m.max()]
    ratios = [
        np.log(length_m),
        np.linalg.norm(offsets_m[-1]) / length_m,
        heading.real,
        heading.imag,
        axis.real,
        axis.imag,
        compute_turn_directions(path_m[None])[0].real,
    ]
    return np.concatenate(
        [np.array(positions_m) / CONFIG.position_std_m, np.array(ratios) / CONFIG.ratio_std]
    )


def _describe_landmark(candidate: Candidate) -> Floats:
    if candidate.landmark_m is None:
        return np.full(_LANDMARK_FEATURE_COUNT, np.nan)
    paths_m, landmarks_m = candidate.path_m[None], candidate.landmark_m[None]
    offsets_m = project_to_plane(candidate.path_m - candidate.landmark_m)
    end_side = compute_sides(paths_m[:, -1], landmarks_m)[0]
    end_in_start_axes_m = offsets_m[-1] * np.exp(-1j * np.angle(offsets_m[0]))
    positions_m = [end_in_start_axes_m.real, end_in_start_axes_m.imag, np.abs(offsets_m).min()]
    ratios = [
        *compute_landmark_features(paths_m, landmarks_m).summary[0],
        end_side.real,
        end_side.imag,
        np.sign(abs(offsets_m[-1]) - abs(offsets_m[0])),
        ends_inside_landmark(candidate),
    ]
    return np.concatenate(
        [np.array(positions_m) / CONFIG.position_std_m, np.array(ratios) / CONFIG.ratio_std]
    )
