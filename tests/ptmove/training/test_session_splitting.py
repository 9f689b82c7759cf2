from io import BytesIO
from types import SimpleNamespace

import numpy as np
import pytest

from showsay.client.requests.lesson_rows import build_tracks_message
from showsay.domain.time_span import Span
from showsay.formats.media.writers import encode_wav
from showsay.v1.episode_pb2 import Episode
from showsay_motion.preprocessing.movement_detection import detect_movements
from showsay_ptmove.domain.progress import ignore_progress
from showsay_ptmove.training.session_splitting import split_session
from showsay_ptmove.workers.translator import Demonstration
from showsay_translator.semantics.episode_pairing import pair_intervals

DURATION_S = 16


def split_take(strokes, utterances):
    """Split a take whose cup makes `strokes`, each (start_s, end_s, displacement_m), with known speech."""
    times_s = np.arange(0, DURATION_S, 1 / 30)
    cup_m = np.random.default_rng(0).normal([0.1, 0.3, 0.04], 0.001, (len(times_s), 3))
    for start_s, end_s, displacement_m in strokes:
        phases = np.clip((times_s - start_s) / (end_s - start_s), 0, 1)
        cup_m += np.outer(10 * phases**3 - 15 * phases**4 + 6 * phases**5, displacement_m)
    tracks = build_tracks_message({"cup": np.column_stack([times_s, cup_m])}, None)
    episode = Episode(audio={"file": {"name": "take.wav"}}, sight={"tracks": tracks})
    workers = SimpleNamespace(
        motion=SimpleNamespace(
            find_movements=lambda scene: [Span(*span) for span in detect_movements(scene)]
        ),
        speech=SimpleNamespace(find_utterances=lambda samples: [Span(*span) for span in utterances]),
        translator=SimpleNamespace(pair_intervals=pair_spans),
    )
    wav = encode_wav(np.zeros(DURATION_S * 8000, np.float32), 8000)
    blobs = SimpleNamespace(get_source=lambda file: BytesIO(wav))
    perception = SimpleNamespace(workers=workers, blobs=blobs, decode_audio=lambda *arguments: None)
    return split_session(episode, perception, ignore_progress)


def pair_spans(utterances, movements):
    pairs = pair_intervals(
        *([(span.start_s, span.end_s) for span in spans] for spans in (utterances, movements))
    )
    return [Demonstration(utterances[utterance], movements[movement]) for utterance, movement in pairs]


def compute_displacements_m(result):
    positions = [
        np.reshape(episode.sight.tracks.tracks[0].positions_m, (-1, 3)) for episode in result.episodes
    ]
    return np.array([positions_m[-1] - positions_m[0] for positions_m in positions])


@pytest.mark.parametrize("stroke_s", [1, 3])
@pytest.mark.parametrize("second_m", [[0.2, 0, 0], [0, 0.2, 0]])
@pytest.mark.parametrize("utterances", [[(0.5, 2)], [(9, 10)], [(0.5, 1.5), (2.2, 3)]])
def test_a_take_with_a_pause_in_its_movement_is_one_episode(stroke_s, second_m, utterances):
    strokes = [(5 - stroke_s, 5, [0.2, 0, 0]), (5.6, 5.6 + stroke_s, second_m)]
    result = split_take(strokes, utterances)
    assert compute_displacements_m(result) == pytest.approx(np.add([[0.2, 0, 0]], second_m), abs=0.01)


def test_a_pause_within_a_demonstration_of_a_session_does_not_split_it():
    strokes = [(1, 2, [0.2, 0, 0]), (2.7, 3.7, [0.2, 0, 0]), (10, 11, [0, 0.3, 0])]
    result = split_take(strokes, [(0.5, 2), (9.5, 11)])
    assert compute_displacements_m(result) == pytest.approx(np.array([[0.4, 0, 0], [0, 0.3, 0]]), abs=0.01)
    assert not result.warnings


def test_restoring_the_table_is_not_part_of_a_demonstration():
    result = split_take([(1, 2, [0, 0, 0.2]), (3.5, 4.5, [0, 0, -0.2])], [(0.5, 2)])
    assert compute_displacements_m(result) == pytest.approx(np.array([[0, 0, 0.2]]), abs=0.01)


def test_consecutive_demonstrations_stay_apart():
    result = split_take([(1, 2.5, [0.2, 0, 0]), (3.7, 5.2, [0.2, 0, 0])], [(1, 2.4), (3.7, 5)])
    assert compute_displacements_m(result) == pytest.approx(np.array([[0.2, 0, 0]] * 2), abs=0.01)
