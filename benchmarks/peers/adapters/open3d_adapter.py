"""A RANSAC plane, then DBSCAN on what rises above it."""

import numpy as np
import open3d as o3d
from job_loop import serve_jobs

CAMERA = o3d.camera.PinholeCameraIntrinsic(640, 480, 525, 525, 319.5, 239.5)
MIN_AREA_PX = 600
o3d.utility.random.seed(0)


def read_job(depth, **job):
    return {"depth": o3d.io.read_image(depth), **job}


def segment_objects(depth, mask, stride, radius_m, height_m):
    cloud = o3d.geometry.PointCloud.create_from_depth_image(depth, CAMERA, stride=stride)
    plane, _ = cloud.uniform_down_sample(8).segment_plane(0.006, 3, 100)
    points = np.asarray(cloud.points)
    above = np.flatnonzero(np.sign(plane[3]) * (points @ plane[:3] + plane[3]) > height_m)
    labels = np.asarray(cloud.select_by_index(above).cluster_dbscan(radius_m, 4)) + 1
    is_object = np.bincount(labels) * stride**2 > MIN_AREA_PX
    is_object[0] = False
    x, y, z = points[above].T
    ids = np.zeros((-(-480 // stride), -(-640 // stride)), np.uint8)
    rows, columns = (
        np.rint((525 * coordinate / z + center_px) / stride).astype(int)
        for coordinate, center_px in ((y, 239.5), (x, 319.5))
    )
    ids[rows, columns] = (is_object.cumsum() * is_object)[labels]
    np.save(mask, ids.repeat(stride, 0).repeat(stride, 1)[:480, :640])


serve_jobs(segment_objects, read_job)
