"""Unsupervised motion discovery: cluster the episodes, train on the pseudo-labels, and recognize again."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from showsay.domain.meaning import Event
from showsay.scene import Scene
from showsay_motion.preprocessing.candidates import extract_candidates
from showsay_motion.recognition import build_unknown_events, recognize_motions
from showsay_motion.training.baum_welch import Demonstration, train_motion_model
from showsay_motion.training.clustering import cluster_episodes

# Left to other motions, so that a label or a word can override the clustering.
_UNKNOWN_MOTION_PROBABILITY = 1e-5
_MAX_RECOGNITION_WEIGHT = 0.99


def discover_motions(scenes: Sequence[Scene], prefix: str, seed: int = 0) -> list[list[Event]]:
    """Find the motions in unlabeled scenes.

    Args:
        scenes: Either all in the image plane or all in 3D.
        prefix: Each motion is named with this and its cluster index.
        seed: Seeds clustering and training.

    Returns:
        Each scene's events. A scene in which nothing moves has none.
    """
    events: list[list[Event]] = [[] for _ in scenes]
    candidates_by_scene = {
        index: candidates for index, scene in enumerate(scenes) if (candidates := extract_candidates(scene))
    }
    if not candidates_by_scene:
        return events
    labels = cluster_episodes(list(candidates_by_scene.values()), seed)
    demonstrations = [
        Demonstration(
            scenes[index],
            [replace(event, motion=f"{prefix}{label}") for event in build_unknown_events(candidates, 1)],
        )
        for (index, candidates), label in zip(candidates_by_scene.items(), labels.tolist(), strict=True)
    ]
    model = train_motion_model(demonstrations, seed)
    recognized = recognize_motions([demonstration.scene for demonstration in demonstrations], model)
    for index, cluster_size, demonstration, recognized_events in zip(
        candidates_by_scene, np.bincount(labels)[labels].tolist(), demonstrations, recognized, strict=True
    ):
        # A small cluster's landmark is unreliable, so the prior keeps more weight, for speech to resolve.
        known_events = [event for event in recognized_events if event.motion]
        known_probability = sum(event.probability for event in known_events)
        prior_weight = 1 - known_probability * (1 - 1 / cluster_size**2) * _MAX_RECOGNITION_WEIGHT
        events[index] = [
            *_rescale_events(known_events, 1 - prior_weight),
            *_rescale_events(demonstration.events, prior_weight),
            *build_unknown_events(candidates_by_scene[index], _UNKNOWN_MOTION_PROBABILITY),
        ]
    return events


def _rescale_events(events: Sequence[Event], total_probability: float) -> list[Event]:
    factor = total_probability / (sum(event.probability for event in events) or 1)
    return [replace(event, probability=event.probability * factor) for event in events]
