"""Scenes and models for the motion tests."""

from dataclasses import replace

import numpy as np

from showsay.scene import Scene, Track
from showsay_motion.models.motion_model import MotionModel
from showsay_motion.recognition import recognize_motions
from showsay_motion.training.baum_welch import Demonstration, train_motion_model


def get_dimensions(prop):
    return {"width_m": 2 * prop.radius_m, "height_m": prop.height_m, "opening": prop.opening}


def build_noisy_scene(scenario, rng, with_sizes=True):
    """Sample a simulated episode as noisy tracks. The trajector has id 1, and any landmark id 2."""
    times_s = np.arange(0, scenario.duration_s, 0.1)
    positions = [scenario.get_positions_m(time_s) for time_s in times_s]
    return Scene(
        tuple(
            Track(
                track_id,
                times_s,
                np.array([snapshot[name] for snapshot in positions])
                + rng.normal(0, 0.003, (len(times_s), 3)),
                **(get_dimensions(scenario.props[name]) if with_sizes else {}),
            )
            for track_id, name in enumerate(scenario.starts_m, 1)
        )
    )


def build_sliding_scene(start, end, *stationary_positions):
    """Build a scene in which track 1 slides from `start` to `end`, and the other tracks are stationary."""
    times_s = np.linspace(0, 2, 21)
    paths_m = [
        np.linspace([*start, 0.03], [*end, 0.03], 21),
        *(np.tile([*position, 0.03], (21, 1)) for position in stationary_positions),
    ]
    return Scene(tuple(Track(track_id, times_s, path) for track_id, path in enumerate(paths_m, 1)))


def train_on_labels(examples):
    """Train on (scene, motion) pairs with no trajector or landmark labels, and round-trip the model."""
    unknown_events = recognize_motions([scene for scene, _ in examples], None)
    demonstrations = [
        Demonstration(scene, [replace(event, motion=motion) for event in events])
        for (scene, motion), events in zip(examples, unknown_events, strict=True)
    ]
    return MotionModel.from_bytes(train_motion_model(demonstrations).to_bytes())
