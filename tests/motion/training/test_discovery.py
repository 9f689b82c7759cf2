from collections import Counter

import numpy as np

from showsay.simulation.lessons import sample_scenarios
from showsay_motion.training.discovery import discover_motions
from tests.motion.builders import build_noisy_scene, build_sliding_scene


def test_motions_and_landmarks_are_discovered_from_tracks_alone():
    rng, scenarios = np.random.default_rng(0), sample_scenarios(60, 7)
    events_by_scene = discover_motions([build_noisy_scene(scenario, rng) for scenario in scenarios], "m")
    top_events = [max(events, key=lambda event: event.probability) for events in events_by_scene]
    pair_counts = Counter(
        (event.motion, scenario.meaning["motion"])
        for event, scenario in zip(top_events, scenarios, strict=True)
    )
    motion_by_cluster = dict(pair for pair, _ in reversed(pair_counts.most_common()))
    assert 6 <= len(motion_by_cluster) <= 9
    assert sum(pair_counts[pair] for pair in motion_by_cluster.items()) >= 57
    assert all(
        event.landmark_id == 2
        for event, scenario in zip(top_events, scenarios, strict=True)
        if scenario.meaning["motion"] == "onto"
    )


def test_stationary_scene_among_moving_ones_has_no_events():
    stationary_events, moving_events = discover_motions(
        [build_sliding_scene((0, 0), (0, 0)), build_sliding_scene((0, 0), (0.2, 0))], "m"
    )
    assert (stationary_events, moving_events[0].motion) == ([], "m0")


def test_only_stationary_scenes_give_no_events():
    assert discover_motions([build_sliding_scene((0, 0), (0, 0))], "m") == [[]]
