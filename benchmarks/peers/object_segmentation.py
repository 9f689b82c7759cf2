"""The objects of a real VGA RGB-D frame, from arrays in memory to a mask of ids."""

from itertools import product
from statistics import fmean, median

import numpy as np
from PIL import Image

from benchmarks.peers.peer_process import start_peer
from showsay.formats.media.images import read_color, read_depth
from showsay.scene import Camera, Frame
from showsay_vision.stills import find_objects
from testing import corpora
from testing.commands import time_call
from testing.real_stills import compare_ids

SETTINGS = [
    {"stride": stride, "radius_m": radius_m, "height_m": height_m}
    for stride, radius_m, height_m in product((2, 3, 4), (0.006, 0.009, 0.014), (0.006, 0.012))
]


def compare_object_segmentation(directory):
    rows, mask = corpora.list_osd_rows(), directory / "mask.npy"
    with start_peer("open3d", ["open3d-cpu"]) as open3d:

        def run_open3d(row, setting):
            seconds, _ = open3d(depth=row["depth"], mask=mask, **setting)
            return seconds, _compute_overlap_f(np.load(mask), row)

        tuning = [
            (setting, *_summarize_trials([run_open3d(row, setting) for row in rows[::8]]))
            for setting in SETTINGS
        ]
        best_score = max(score for *_, score in tuning)
        setting = min(
            (result for result in tuning if result[2] > best_score - 0.01), key=lambda result: result[1]
        )[0]
        peer_s, peer_f = _summarize_trials([run_open3d(row, setting) for row in rows])
    showsay_s, showsay_f = _summarize_trials(list(map(_run_showsay, rows)))
    print(
        f"OSD (real), {len(rows)} frames: showsay {1000 * showsay_s:.1f} ms, F {showsay_f:.3f}; Open3D"
        f" {1000 * peer_s:.1f} ms, F {peer_f:.3f}; {peer_s / showsay_s:.1f}x."
        f" Open3D is at its quickest setting near its best: {setting}"
    )


def _run_showsay(row):
    frame = Frame(0, read_color(row["image"]), read_depth(row["depth"]) * np.float32(0.001))
    seconds, segmented = time_call(find_objects, frame, Camera(), None)
    return seconds, _compute_overlap_f(segmented.ids, row)


def _compute_overlap_f(ids, row):
    return compare_ids(np.maximum(np.asarray(Image.open(row["truth"])), 1) - 1, ids)[0]


def _summarize_trials(trials):
    return median(seconds for seconds, _ in trials), fmean(score for _, score in trials)
