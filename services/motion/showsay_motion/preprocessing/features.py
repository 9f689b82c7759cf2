"""A path's features, relative to its start and relative to a landmark.

Both sets are invariant to translation, rotation about the vertical and reflection; `direction_prior` models
what depends on the table's axes. The image plane confounds height with distance, so its features do depend on
which way is up.
"""

from dataclasses import dataclass

import numpy as np

from showsay.arrays import Bools, Floats
from showsay_motion.path_geometry import Complexes, compute_path_lengths_m, project_to_plane


@dataclass(frozen=True)
class FeatureConfig:
    """3D features and scales were chosen on ecat-events and ecat-slide, image-plane ones on simulation."""

    distance_floor_m: float = 0.05  # distances are compared by ratio, but not below an object's size
    height_scale_m: float = 0.03  # likewise for heights
    stacked_offset_m: float = 0.08  # in an image, an object on another appears about this far above it


CONFIG = FeatureConfig()

_EPSILON_M = 1e-6


@dataclass(frozen=True, eq=False)
class PathFeatures:
    pointwise: Floats  # (C, POINT_COUNT, F), at each point of C paths
    summary: Floats  # (C, G), of each path as a whole

    def __getitem__(self, mask: Bools) -> PathFeatures:
        return PathFeatures(self.pointwise[mask], self.summary[mask])


def compute_start_features(paths_m: Floats, in_image_plane: bool = False) -> PathFeatures:
    """Return the features of (C, POINT_COUNT, 3) `paths_m` relative to their starts."""
    offsets_m = paths_m - paths_m[:, :1]
    lengths_m = compute_path_lengths_m(paths_m) + _EPSILON_M
    horizontal = np.linalg.norm(offsets_m[..., :2], axis=2) / lengths_m[:, None]
    if in_image_plane:
        height_cues = _compute_height_cues(project_to_plane(offsets_m), lengths_m)
        return PathFeatures(horizontal[..., None], np.column_stack([horizontal[:, -1], height_cues]))
    vertical = offsets_m[..., 2] / lengths_m[:, None]
    log_rises = np.arcsinh(offsets_m[..., 2] / CONFIG.height_scale_m) / 2
    return PathFeatures(
        pointwise=np.dstack([horizontal, vertical]),
        summary=np.column_stack([horizontal[:, -1], log_rises[:, -1], log_rises.max(axis=1)]),
    )


def _compute_height_cues(offsets_m: Complexes, lengths_m: Floats) -> Floats:
    """Return (C, 3) image-plane cues to height: upward arching, verticality and log length."""
    chords_m = offsets_m[:, -1]
    rightward_axes = np.exp(1j * np.angle(chords_m)) * np.where(chords_m.real < 0, -1, 1)
    # A closed path has no chord to arch over.
    openness = np.minimum(np.abs(chords_m) / lengths_m / 0.4, 1) ** 2
    arching = (offsets_m / rightward_axes[:, None]).imag.mean(axis=1) / lengths_m * openness
    verticality = np.clip(chords_m.imag / lengths_m, 0, 1) ** 4
    return np.column_stack([6 * arching, verticality, np.log(lengths_m + 0.02)])


def compute_landmark_features(
    paths_m: Floats, landmarks_m: Floats, in_image_plane: bool = False
) -> PathFeatures:
    """Return the table-plane features of (C, POINT_COUNT, 3) `paths_m` relative to (C, 3) `landmarks_m`."""
    offsets_m = project_to_plane(paths_m - landmarks_m[:, None])
    distances_m = np.abs(offsets_m)
    log_distances = np.log(distances_m + CONFIG.distance_floor_m)
    # Directly above the landmark the bearing is noise, so angular steps are downweighted there.
    angle_steps = np.angle(offsets_m[:, 1:] * offsets_m[:, :-1].conj())
    step_distances_m = np.maximum(distances_m[:, 1:], distances_m[:, :-1])
    angle_steps *= np.minimum(step_distances_m / CONFIG.distance_floor_m, 1) ** 2
    swept_angles = np.pad(angle_steps.cumsum(axis=1), ((0, 0), (1, 0)))
    step_lengths_m = np.linalg.norm(np.gradient(paths_m, axis=1), axis=2) + _EPSILON_M
    radial_rates = np.gradient(distances_m, axis=1) / step_lengths_m
    extents_m = np.linalg.norm(paths_m - paths_m[:, :1], axis=2).max(axis=1)
    distance_changes = (distances_m[:, -1] - distances_m[:, 0]) / (extents_m + 0.01)
    summary = [log_distances[:, -1], np.sqrt(np.ptp(swept_angles, axis=1)), distance_changes]
    if in_image_plane:
        stacking_errors_m = np.abs(offsets_m[:, -1] - 1j * CONFIG.stacked_offset_m)
        summary.append(np.log(stacking_errors_m + CONFIG.height_scale_m))
    return PathFeatures(
        pointwise=np.dstack([log_distances, np.sqrt(np.abs(swept_angles) + 0.05), radial_rates]),
        summary=np.column_stack(summary),
    )
