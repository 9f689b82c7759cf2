"""Learning and recognising real motions. Both sides get the same candidates; the landmark is not given."""

from statistics import fmean, median
from unittest.mock import patch

import numpy as np

from benchmarks.peers.peer_process import start_peer
from showsay.client.requests.lesson_rows import build_tracks_message
from showsay.domain.meaning import Event
from showsay.formats.lesson.sidecar_files import read_tracks
from showsay.formats.rgbd.tracks import build_scene_from_tracks
from showsay_motion.preprocessing.candidate_batch import CandidateBatch
from showsay_motion.preprocessing.candidates import POINT_COUNT, extract_candidates
from showsay_motion.recognition import build_unknown_events, recognize_motions
from showsay_motion.training.baum_welch import Demonstration, train_motion_model
from testing import corpora
from testing.commands import time_call
from testing.corpora import split_per_class


def compare_motion_recognition(directory):
    rows = corpora.list_motion_rows("ecat-events")
    scenes = {
        row["tracks"]: build_scene_from_tracks(
            build_tracks_message(read_tracks(row["tracks"], "", None), row["up"])
        )
        for row in rows
    }
    extraction_s, candidates_by_path = time_call(
        lambda: {path: extract_candidates(scene) for path, scene in scenes.items()}
    )
    np.savez(
        directory / "candidates.npz",
        **{
            path.name: _compute_landmark_features(candidates)
            for path, candidates in candidates_by_path.items()
        },
    )
    trials = []
    get_cached_candidates = {scenes[path]: candidates for path, candidates in candidates_by_path.items()}.get
    with (
        start_peer("hmmlearn", ["hmmlearn"], directory / "candidates.npz") as hmmlearn,
        patch("showsay_motion.training.baum_welch.extract_candidates", get_cached_candidates),
        patch("showsay_motion.recognition.extract_candidates", get_cached_candidates),
    ):
        for seed in range(5):
            training_rows, test_rows = split_per_class(rows, "motion", 5, seed)
            lesson = [
                Demonstration(
                    scenes[row["tracks"]],
                    [
                        Event(row["motion"], event.trajector_id, event.landmark_id, event.probability)
                        for event in build_unknown_events(candidates_by_path[row["tracks"]], 1)
                    ],
                )
                for row in training_rows
            ]
            learning_s, model = time_call(train_motion_model, lesson)
            recognition_s, events = time_call(
                recognize_motions, [scenes[row["tracks"]] for row in test_rows], model
            )
            showsay_result = [
                next((event.motion for event in ranking if event.motion), None) for ranking in events
            ]
            peer_s, peer_result = hmmlearn(
                training_labels={row["tracks"].name: row["motion"] for row in training_rows},
                test_names=[row["tracks"].name for row in test_rows],
            )
            accuracies = (
                fmean(label == row["motion"] for label, row in zip(labels, test_rows, strict=True))
                for labels in (showsay_result, peer_result)
            )
            trials.append((learning_s + recognition_s, peer_s, *accuracies))
    showsay_s, peer_s, showsay_result, peer_result = zip(*trials, strict=True)
    print(
        f"ecat-events (real), 5 a motion and {len(test_rows)} tested:"
        f" showsay {median(showsay_s):.3f} s, accuracy {fmean(showsay_result):.3f};"
        f" hmmlearn {median(peer_s):.3f} s, accuracy {fmean(peer_result):.3f};"
        f" {median(peer_s) / median(showsay_s):.1f}x."
        f" Making the candidates for both took {extraction_s:.2f} s"
    )


def _compute_landmark_features(candidates):
    """Return (candidates, points, features): each path in its landmark's frame."""
    relative = [candidate for candidate in candidates if candidate.landmark]
    return CandidateBatch(relative).landmark_features.pointwise if relative else np.zeros((0, POINT_COUNT, 3))
