from dataclasses import replace

import numpy as np

from showsay.scene import Camera
from showsay.simulation.lessons import sample_scenarios
from showsay.simulation.render import render_handheld_video, render_rgbd_video
from showsay.simulation.scenario import sample_scenario
from showsay_vision.tracking.activity import find_active_intervals

CAMERA = Camera.from_kinect_width(320)


def test_activity_is_split_at_pauses_and_at_cuts():
    first, second = sample_scenarios(2, 4)
    first_shot = list(render_rgbd_video(first, CAMERA, np.random.default_rng(0), 10))
    frames = first_shot + [first_shot[-1]] * 20 + first_shot[::-1]
    motions_s = first.times_s[[0, -1]], len(frames) / 10 + second.times_s[[0, -1]]
    frames += render_rgbd_video(second, CAMERA, np.random.default_rng(1), 10)
    intervals = find_active_intervals(
        (replace(frame, time_s=index / 10) for index, frame in enumerate(frames)), CAMERA
    )
    assert len(intervals) == 3
    for (start_s, end_s), (first_s, last_s) in zip(intervals[::2], motions_s, strict=True):
        assert first_s - 1.5 < start_s < first_s < last_s - 0.2 < end_s < last_s + 1.6


def test_camera_shake_alone_is_not_activity():
    scenario = sample_scenario(
        np.random.default_rng(1), {"trajector": "elmo", "motion": "over", "landmark": "cup"}
    )
    delayed = replace(scenario, times_s=scenario.times_s + 2.5, duration_s=scenario.duration_s + 4.5)
    ((start_s, end_s),) = find_active_intervals(
        render_handheld_video(delayed, CAMERA, np.random.default_rng(0), 10, 0.7), CAMERA
    )
    assert 1 < start_s < delayed.times_s[0] < delayed.times_s[-1] < end_s < delayed.duration_s - 0.5
