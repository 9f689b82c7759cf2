"""Fits a motion's path template, in the coordinate system in which its examples agree best.

The residuals are Gaussian in each state of the motion's HMM. The maximum-likelihood smooth curve through the
states is generated as in Tokuda et al. (2000).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Floats
from showsay_motion.models.direction_prior import compute_turn_directions
from showsay_motion.models.gaussian_emissions import build_uniform_occupancy
from showsay_motion.models.path_template import PATH_PHASES, CoordinateSystem, GoalType, PathTemplate
from showsay_motion.object_shapes import CONFIG as SHAPE_CONFIG
from showsay_motion.object_shapes import compute_footprint_gaps_m, estimate_object_shape
from showsay_motion.path_geometry import Complexes, project_to_plane
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import POINT_COUNT, Candidate


@dataclass(frozen=True)
class TemplateFittingConfig:
    """Tuned on ecat-events, ecat-slide and simulated paths; the stacking thresholds on simulation only."""

    min_std_m: float = 0.004
    max_goal_error_ratio: float = 0.7  # of a more complex goal type's error to a simpler one's
    max_uniform_error_ratio: float = 0.8  # of a uniform alignment's error to the HMM's
    max_fixed_goal_dispersion_ratio: float = 0.4  # of the end positions to the displacements
    min_orbit_angle_rad: float = 1.3 * np.pi
    min_lift_m: float = 0.015
    min_overlap_fraction: float = 0.3  # of the sum of the radii, for one object to be above another


CONFIG = TemplateFittingConfig()


@dataclass(frozen=True)
class _LandmarkContact:
    crosses: bool = False
    ends_on: bool = False
    table_height_m: float = 0.0


def fit_path_template(
    batch: CandidateBatch, weights: Floats, occupancy: Floats, *, use_table_axes: bool, has_fixed_turn: bool
) -> PathTemplate:
    """Fit a template to one motion's examples.

    Args:
        batch: C examples, either all with a landmark or all without.
        weights: (C,) their weights.
        occupancy: (C, POINT_COUNT, S) their state posteriors.
        use_table_axes: Whether the motion has a fixed direction on the table.
        has_fixed_turn: Whether it always turns the same way, so that its mirror image is another motion.
    """
    weights = weights / weights.sum()
    paths_m = batch.paths_m
    coordinates, planar_m = _select_coordinates(batch, weights, use_table_axes)
    is_rotatable = coordinates in {CoordinateSystem.START, CoordinateSystem.LANDMARK}
    allows_reflection = is_rotatable and not has_fixed_turn
    if allows_reflection:
        # Reflect to one side, or paths that pass on the left and on the right would average to a collision.
        if coordinates is CoordinateSystem.LANDMARK:
            handedness = planar_m.imag.sum(axis=1)
        else:
            handedness = compute_turn_directions(paths_m).real
        planar_m = np.where(handedness[:, None] < 0, planar_m.conj(), planar_m)
    goal_type, goal = _fit_goal(coordinates, planar_m, weights)
    enters_landmark = bool(weights @ batch.ends_inside > 0.5)
    if enters_landmark:
        contact = _LandmarkContact(crosses=True, ends_on=True)
    elif batch.has_landmark[0]:
        contact = _estimate_landmark_contact(batch.candidates, weights)
    else:
        contact = _LandmarkContact()
    local_m = np.dstack([planar_m.real, planar_m.imag, paths_m[..., 2]])
    residuals_m = local_m - local_m[:, :1] - PATH_PHASES[:, None] * (local_m[:, -1:] - local_m[:, :1])
    residuals_m = _fit_residual_curve(residuals_m, occupancy, weights)
    if contact.crosses and allows_reflection:
        # The side on which a path misses the landmark's center is noise.
        goal = complex(goal.real)
        residuals_m = residuals_m * [1, 0, 1]
    durations_s = np.array([candidate.duration_s for candidate in batch.candidates])
    return PathTemplate(
        coordinates=coordinates,
        goal_type=goal_type,
        goal_x=goal.real,
        goal_y=goal.imag,
        rise_m=_compute_weighted_median(paths_m[:, -1, 2] - paths_m[:, 0, 2], weights),
        residuals_m=residuals_m,
        start_distance_m=max(float(np.abs(planar_m[:, 0]) @ weights), CONFIG.min_std_m),
        duration_s=_compute_weighted_median(durations_s, weights),
        allows_reflection=allows_reflection,
        crosses_landmark=contact.crosses,
        ends_on_landmark=contact.ends_on,
        enters_landmark=enters_landmark,
        table_height_m=contact.table_height_m,
        contact_distance_m=_compute_contact_distance_m(batch.candidates, weights),
    )


def _select_coordinates(
    batch: CandidateBatch, weights: Floats, use_table_axes: bool
) -> tuple[CoordinateSystem, Complexes]:
    """Return the coordinate system, and the (C, POINT_COUNT) table-plane paths in it."""
    planar_m = project_to_plane(batch.paths_m)
    if batch.has_landmark[0]:
        planar_m = planar_m - project_to_plane(batch.landmarks_m)[:, None]
        if use_table_axes:
            return CoordinateSystem.LANDMARK_TABLE, planar_m
        return CoordinateSystem.LANDMARK, planar_m * np.exp(-1j * np.angle(planar_m[:, :1]))
    offsets_m = planar_m - planar_m[:, :1]
    max_dispersion_m = CONFIG.max_fixed_goal_dispersion_ratio * _compute_dispersion(offsets_m[:, -1], weights)
    if len(weights) > 2 and _compute_dispersion(planar_m[:, -1], weights) < max_dispersion_m:
        return CoordinateSystem.TABLE, planar_m
    horizontal_extent_m = np.abs(offsets_m).max(axis=1) @ weights
    vertical_extent_m = np.ptp(batch.paths_m[..., 2], axis=1) @ weights
    if use_table_axes or horizontal_extent_m < vertical_extent_m / 2:
        return CoordinateSystem.START_TABLE, offsets_m
    return CoordinateSystem.START, offsets_m * np.exp(-1j * np.angle(offsets_m.mean(axis=1, keepdims=True)))


def _fit_goal(
    coordinates: CoordinateSystem, planar_m: Complexes, weights: Floats
) -> tuple[GoalType, complex]:
    starts_m, ends_m = planar_m[:, 0], planar_m[:, -1]
    if coordinates is not CoordinateSystem.LANDMARK:
        return GoalType.POSITION, _compute_median_point(ends_m, weights)
    distances_m = np.maximum(np.abs(starts_m), CONFIG.min_std_m)
    goals = {  # the simplest first
        GoalType.POSITION: ends_m,
        GoalType.DISPLACEMENT: ends_m - starts_m,
        GoalType.SCALED: ends_m / distances_m,
    }
    if _compute_weighted_median(ends_m.real - starts_m.real, weights) > 0:
        # A receding path must recede from any start distance, which a fixed position cannot ensure.
        del goals[GoalType.POSITION]
    best_type, best_error_m = next(iter(goals)), np.inf
    for goal_type, values in goals.items():
        unit_m = float(distances_m @ weights) if goal_type is GoalType.SCALED else 1.0
        error_m = _compute_dispersion(values, weights) * unit_m + CONFIG.min_std_m
        if error_m < CONFIG.max_goal_error_ratio * best_error_m:
            best_type, best_error_m = goal_type, error_m
    if np.abs(np.unwrap(np.angle(planar_m))[:, -1]) @ weights > CONFIG.min_orbit_angle_rad:
        best_type = GoalType.SCALED
    return best_type, _compute_median_point(goals[best_type], weights)


def _estimate_landmark_contact(candidates: Sequence[Candidate], weights: Floats) -> _LandmarkContact:
    """Take a weighted vote on whether the paths cross the landmark, and whether they end on it."""
    crossing_votes, stacking_votes, table_heights_m = [], [], []
    for candidate in candidates:
        assert candidate.landmark
        assert candidate.landmark_m is not None
        path_m = candidate.path_m
        trajector = estimate_object_shape(candidate.trajector, path_m[0])
        landmark = estimate_object_shape(candidate.landmark, candidate.landmark_m)
        min_overlap_m = CONFIG.min_overlap_fraction * (trajector.radius_m + landmark.radius_m)
        is_overlapping = compute_footprint_gaps_m(path_m, trajector, landmark) < -min_overlap_m
        is_above = is_overlapping & (path_m[:, 2] > path_m[0, 2] + CONFIG.min_lift_m)
        # On a flat landmark the trajector ends hardly higher than it started.
        end_offset_m = abs(project_to_plane(path_m[-1] - landmark.centre_m))
        ends_centered = end_offset_m < SHAPE_CONFIG.centered_radius_fraction * landmark.radius_m
        crossing_votes.append(is_above.any())
        stacking_votes.append(is_above[-1] or (is_above.any() and ends_centered))
        # Stacking raises an object by the landmark's height, which is twice its center's above the table.
        rise_m = path_m[-1, 2] - path_m[0, 2]
        table_heights_m.append(0 if landmark.has_known_size else landmark.centre_m[2] - rise_m / 2)
    ends_on = bool(weights @ np.array(stacking_votes) > 0.5)
    return _LandmarkContact(
        crosses=bool(weights @ np.array(crossing_votes) > 0.5),
        ends_on=ends_on,
        table_height_m=_compute_weighted_median(np.array(table_heights_m, float), weights)
        if ends_on
        else 0.0,
    )


def _compute_contact_distance_m(candidates: Sequence[Candidate], weights: Floats) -> float:
    distances_m = [
        (candidate.trajector.width_m + candidate.landmark.width_m) / 2
        if candidate.landmark and candidate.landmark.width_m and candidate.trajector.width_m
        else 0.0
        for candidate in candidates
    ]
    return _compute_weighted_median(np.array(distances_m), weights)


def _fit_residual_curve(residuals_m: Floats, occupancy: Floats, weights: Floats) -> Floats:
    """Return the smooth curve of the HMM's alignment, or of a uniform one if that fits clearly better.

    The HMM's features ignore the side of a deviation, so its states may average a zigzag away.
    """
    aligned_m, uniform_m = (
        _generate_smooth_curve(residuals_m, alignment * weights[:, None, None])
        for alignment in (occupancy, build_uniform_occupancy(len(weights)))
    )
    aligned_error_m, uniform_error_m = (
        np.linalg.norm(residuals_m - curve_m, axis=2).mean(axis=1) @ weights
        for curve_m in (aligned_m, uniform_m)
    )
    return uniform_m if uniform_error_m < CONFIG.max_uniform_error_ratio * aligned_error_m else aligned_m


def _generate_smooth_curve(curves_m: Floats, occupancy: Floats) -> Floats:
    """Solve (W' P W) x = W' P m for the (POINT_COUNT, 3) curve x, constrained to zero at both ends.

    W maps a curve to its positions and velocities; m and P are their means and precisions in the states.
    """
    windows = np.stack([np.eye(POINT_COUNT), np.gradient(np.eye(POINT_COUNT), axis=0)])  # (2, T, T)
    observations_m = np.einsum("wtu,cud->wctd", windows, curves_m)
    state_weights = occupancy / (occupancy.sum(axis=(0, 1)) + 1e-12)
    means_m = np.einsum("cts,wctd->wsd", state_weights, observations_m)
    mean_squares_m2 = np.einsum("cts,wctd->wsd", state_weights, observations_m**2)
    precisions = 1 / (mean_squares_m2 - means_m**2 + CONFIG.min_std_m**2)
    point_occupancy = occupancy.sum(axis=0)  # (T, S)
    free_windows = windows[:, :, 1:-1]
    curve_m = np.linalg.solve(
        np.einsum("wtu,wtd,wtv->duv", free_windows, point_occupancy @ precisions, free_windows),
        np.einsum("wtu,wtd->du", free_windows, point_occupancy @ (precisions * means_m))[..., None],
    )
    return np.pad(curve_m[..., 0].T, ((1, 1), (0, 0)))


def _compute_weighted_median(values: Floats, weights: Floats) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))


def _compute_median_point(points: Complexes, weights: Floats) -> complex:
    return complex(
        _compute_weighted_median(points.real, weights), _compute_weighted_median(points.imag, weights)
    )


def _compute_dispersion(points: Complexes, weights: Floats) -> float:
    return float(np.abs(points - _compute_median_point(points, weights)) @ weights)
