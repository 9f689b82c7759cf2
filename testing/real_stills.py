"""The real RGB-D stills with their masks, and how a segmentation is scored."""

import csv
import json
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from showsay.scene import Camera, Frame
from showsay_vision.geometry.point_cloud import build_point_cloud
from showsay_vision.geometry.table_plane import find_table
from showsay_vision.segmentation.evidence import gather_evidence
from testing.corpora import DATA_DIRECTORY


@dataclass(eq=False)
class Still:
    source: str
    name: str
    frame: Frame
    camera: Camera
    true_ids: np.ndarray | None  # 0 is the background
    object_count: int

    @cached_property
    def cloud(self):
        return build_point_cloud(self.frame, self.camera)

    def gather_evidence(self, weights):
        return gather_evidence(self.cloud, find_table(self.cloud), weights)

    @cached_property
    def working_ids(self):
        return cv2.resize(
            self.true_ids, self.cloud.depth_m.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT
        )


def read_real_stills():
    """Yield each `Still` of the rgbd-tables and OSD corpora."""
    for corpus in "rgbd-tables", "osd":
        directory = DATA_DIRECTORY / "vision" / corpus
        for row in csv.DictReader((directory / "labels.csv").read_text().splitlines()):
            rgb = cv2.imread(str(directory / row["rgb"]), cv2.IMREAD_COLOR_RGB)
            frame = Frame(0.0, rgb, cv2.imread(str(directory / row["depth"]), -1) / np.float32(1000))
            ids = cv2.imread(str(directory / row["mask"]), -1) if row["mask"] else None
            if corpus == "osd":  # 0 is no depth and 1 is the table
                yield Still(
                    "osd", row["frame"], frame, Camera(), np.maximum(ids, 1) - 1, int(row["n_objects"])
                )
            else:
                source, name = row["rgb"].split("/")[:2]
                camera = Camera(**json.loads((directory / row["camera"]).read_text()))
                yield Still(source, name, frame, camera, ids, int(row["objects"]))


def compare_ids(true_ids, predicted_ids):
    """Return the overlap F of a one-to-one matching, and the matched, true and predicted object counts."""
    confusion = np.bincount((true_ids.astype(int) * 256 + predicted_ids).ravel(), minlength=256**2).reshape(
        256, 256
    )
    true_areas, predicted_areas, intersections = (
        confusion.sum(axis=1)[1:],
        confusion.sum(axis=0)[1:],
        confusion[1:, 1:],
    )
    matching = linear_sum_assignment(intersections, maximize=True)
    ious = intersections / (true_areas[:, None] + predicted_areas - intersections).clip(1)
    overlap_f = 2 * intersections[matching].sum() / (true_areas.sum() + predicted_areas.sum())
    return overlap_f, np.sum(ious > 0.5), np.count_nonzero(true_areas), np.count_nonzero(predicted_areas)
