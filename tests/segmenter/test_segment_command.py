import csv
import json
import re
import shutil
from itertools import pairwise

import numpy as np
import pytest

from showsay import BadInputError, connect
from showsay.client.exports import export
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.metrics.segmentation import (
    Token,
    compute_boundary_f1,
    compute_exact_token_f1,
    compute_purity,
    compute_token_f1,
)
from testing.speech_streams import DIGITS, convert_to_tokens, read_grid_tokens, write_digits
from tests.conftest import run_cli

FILE_NAMES = '=SUM(1) "x".flac', "a/same.flac", "b/same.flac", "ことば.flac"


@pytest.fixture(scope="module")
def shared_learner(tmp_path_factory):
    with connect(home=tmp_path_factory.mktemp("home")) as learner:
        yield learner


@pytest.fixture(scope="module")
def digits(data, tmp_path_factory):
    """The path of a stream of seven spoken digits, and its reference tokens."""
    path = tmp_path_factory.mktemp("digits") / "stream.wav"
    return path, write_digits(path, DIGITS[:7], clips_per_word=60, seed=7)


@pytest.fixture(scope="module")
def digit_tokens(shared_learner, digits):
    """The tokens that each method finds in `digits`. None is the default method."""
    path, _ = digits
    return {
        method: convert_to_tokens(shared_learner.segment(path, method=method))
        for method in (None, "paper", "random")
    }


@pytest.fixture(scope="module")
def exported(data, tmp_path_factory):
    """A directory whose `in/` was exported to its `out/`, and the segments that the command printed."""
    root = tmp_path_factory.mktemp("export")
    for name, clip in zip(FILE_NAMES, sorted((data / "speech/grid/s1").iterdir()), strict=False):
        (root / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, root / "in" / name)
    (root / "in/quiet.wav").write_bytes(encode_wav(np.zeros(RATE_HZ), RATE_HZ))
    (root / "in/notes.txt").write_text("not audio")
    process = run_cli("segment", ".", "--out", "../out", "--json", "--home", root / "home", cwd=root / "in")
    return root, [json.loads(line) for line in process.stdout.splitlines()]


def read_segment_rows(root):
    return list(csv.DictReader((root / "out/segments.csv").read_text("utf-8").splitlines()))


def test_metrics_match_each_reference_token_once():
    reference = [Token("a", 0, 1, "x"), Token("a", 1, 2, "y"), Token("b", 0, 1, "y")]
    predicted = [Token("a", 0, 0.7, 1), Token("a", 0.1, 1.03, 1), Token("a", 1.03, 2, 1), Token("c", 0, 1, 2)]
    assert compute_token_f1(predicted, reference) == 2 * 2 / 7
    assert compute_exact_token_f1(predicted, reference, 0.04) == 2 * 1 / 7
    assert compute_boundary_f1(predicted, reference, 0.04) == 2 * 3 / 12
    assert compute_purity(predicted, reference) == 2 / 4


def test_default_method_recovers_real_digits(digit_tokens, digits):
    _, reference = digits
    assert compute_token_f1(digit_tokens[None], reference) > 0.9
    assert compute_purity(digit_tokens[None], reference) > 0.95


def test_default_method_estimates_vocabulary_size(digit_tokens):
    assert 7 <= len({token.word for token in digit_tokens[None]}) <= 14


def test_default_method_beats_both_baselines(digit_tokens, digits):
    _, reference = digits
    scores = {method: compute_token_f1(predicted, reference) for method, predicted in digit_tokens.items()}
    assert scores[None] > scores["paper"] > 0.6 > scores["random"]


def test_random_segments_last_500_to_1200_ms(digit_tokens):
    durations_s = [token.end_s - token.start_s for token in digit_tokens["random"][:-1]]
    assert min(durations_s) >= 0.5 - 1e-6
    assert max(durations_s) <= 1.2 + 1e-6


def test_same_seed_gives_same_segments(shared_learner, digits, learner):
    # Two stores, so that the second result cannot come from a cache.
    options = {"words": 4, "encoder": "mfcc", "seed": 3}
    assert shared_learner.segment(digits[0], **options) == learner.segment(digits[0], **options)


def test_requested_word_count_is_respected(shared_learner, digits):
    segments = shared_learner.segment(digits[0], words=4, encoder="mfcc", seed=3).segments
    assert {segment.word for segment in segments} == {"word-1", "word-2", "word-3", "word-4"}


def test_silence_around_connected_speech_is_in_no_segment(shared_learner, data):
    reference = read_grid_tokens()[: 6 * 25]
    files = list(dict.fromkeys(token.recording for token in reference))
    all_segments = shared_learner.segment(files).segments
    for file in files:
        words = [token for token in reference if token.recording == file]
        segments = [segment for segment in all_segments if segment.file == file]
        assert len(segments) >= 3
        assert all(left.end <= right.start for left, right in pairwise(segments))
        speech_s = words[-1].end_s - words[0].start_s
        excess_s = sum(segment.end - segment.start for segment in segments) - speech_s
        assert excess_s < 0.6  # of about 1.6 s of silence


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (np.zeros(5 * RATE_HZ), "No speech"),
        (np.random.default_rng(0).standard_normal(5 * RATE_HZ), "No speech"),
        (np.sin(np.arange(800) / 9), "shorter than a word"),
        (np.zeros(0), "shorter than a word"),
    ],
)
def test_audio_without_words_is_rejected(shared_learner, samples, message):
    with pytest.raises(BadInputError, match=message):
        shared_learner.segment(samples, rate_hz=RATE_HZ)


@pytest.mark.parametrize("options", [{"words": 0}, {"words": 501}, {"method": "best"}, {"seed": -1}])
def test_invalid_options_are_rejected(shared_learner, digits, options):
    with pytest.raises(BadInputError, match=r"must be from|no method"):
        shared_learner.segment(digits[0], **options)


def test_directory_input_accepts_unusual_file_names(exported):
    _, segments = exported
    assert {segment["file"] for segment in segments} == set(FILE_NAMES)


def test_exported_csv_escapes_formula_like_file_name(exported):
    root, _ = exported
    assert read_segment_rows(root)[0]["file"] == f"./{FILE_NAMES[0]}"


def test_exported_clips_hold_the_samples_of_their_segments(exported):
    root, segments = exported
    for segment, row in zip(segments, read_segment_rows(root), strict=True):
        clip_path = root / "out" / row["clip"]
        assert clip_path.parent.name == row["word"] == segment["word"]
        samples = read_audio(root / "in" / row["file"])
        expected = samples[round(segment["start"] * RATE_HZ) : round(segment["end"] * RATE_HZ)]
        np.testing.assert_array_equal(read_audio(clip_path), expected)


def test_exported_textgrids_tile_each_recording_with_its_segments(exported):
    root, segments = exported
    assert len(list(root.glob("out/textgrids/*.TextGrid"))) == 5
    textgrid = (root / "out/textgrids/ことば.TextGrid").read_text("utf-8")
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"', textgrid)
    assert f"intervals: size = {len(intervals)}" in textgrid
    assert all(left[1] == right[0] for left, right in pairwise(intervals))
    assert [(float(start), float(end), word) for start, end, word in intervals if word] == [
        (segment["start"], segment["end"], segment["word"])
        for segment in segments
        if segment["file"] == FILE_NAMES[3]
    ]


def test_export_to_non_empty_directory_is_rejected(exported):
    root, _ = exported
    process = run_cli("segment", root / "in", "--out", root / "out", "--home", root / "home")
    assert process.returncode == 2
    assert "not an empty directory" in process.stderr


def test_failed_export_leaves_no_files(shared_learner, data, tmp_path):
    files = [shutil.copy(clip, tmp_path) for clip in sorted((data / "speech/grid/s1").iterdir())[:2]]
    discovery = shared_learner.segment(files, method="paper")
    (tmp_path / files[1]).unlink()
    with pytest.raises(BadInputError):
        export(discovery, tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())
