"""Whether a demonstrated path ends inside its landmark."""

from showsay_motion.object_shapes import CONFIG as SHAPE_CONFIG
from showsay_motion.object_shapes import estimate_object_shape
from showsay_motion.path_geometry import project_to_plane
from showsay_motion.preprocessing.candidates import Candidate

_MIN_DEPTH_M = 0.02  # below the top; a smaller depth is a plate's recess or a tracking error


def ends_inside_landmark(candidate: Candidate) -> bool:
    """Return whether the trajector passes above the landmark's top, and ends centered and well below it.

    The opening is not used: vision may miss it, and tracks files have none. An object without a size is
    assumed to stand on z = 0. If that overestimates the landmark's height, the path does not clear the
    estimate and the result is False, as it is in the image plane.
    """
    if candidate.in_image_plane or candidate.landmark is None or candidate.landmark_m is None:
        return False
    path_m = candidate.path_m
    landmark = estimate_object_shape(candidate.landmark, candidate.landmark_m)
    end_offset_m = abs(project_to_plane(path_m[-1] - landmark.centre_m))
    if end_offset_m > SHAPE_CONFIG.centered_radius_fraction * landmark.radius_m:
        return False
    trajector = estimate_object_shape(candidate.trajector, path_m[0])
    depths_m = landmark.top_m - (path_m[:, 2] - trajector.height_m / 2)
    return bool(depths_m.min() < _MIN_DEPTH_M and depths_m[-1] > max(_MIN_DEPTH_M, landmark.height_m / 2))
