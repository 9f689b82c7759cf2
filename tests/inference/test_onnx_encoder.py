"""The torch (GPU) encoders against their 8-bit ONNX (CPU) exports. Without a GPU, torch runs on the CPU."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest

from showsay.defaults import SPEECH_ENCODER
from showsay.domain.meaning import Reading
from showsay.formats.media.audio import read_audio
from showsay.formats.media.images import read_color, read_mask
from showsay.inference import onnx_encoder
from showsay.inference.device import has_gpu
from showsay_speech.encoding.front_ends import load_front_end
from showsay_speech.encoding.utterance_encoder import UtteranceEncoder
from showsay_translator.grounded.decoding.utterance_decoder import decode_readings
from showsay_translator.grounded.training.pipeline import train_grounded_model
from showsay_translator.grounded.training.utterance import Utterance
from showsay_vision.appearance.embeddings import AppearanceEncoder
from showsay_vision.masks import compute_iou
from showsay_vision.models import sam
from testing import corpora


@contextmanager
def simulate_device(gpu):
    create_runner, device, torch_networks = (
        onnx_encoder.create_torch_runner,
        "cuda" if has_gpu() else "cpu",
        [],
    )
    with (
        patch.object(onnx_encoder, "has_gpu", lambda: gpu),
        patch.object(
            onnx_encoder,
            "create_torch_runner",
            lambda network, _: torch_networks.append(network) or create_runner(network, device),
        ),
    ):
        yield
    assert bool(torch_networks) == gpu


def load_on_both_devices(load):
    with simulate_device(gpu=False):
        on_cpu = load()
    with simulate_device(gpu=True):
        return on_cpu, load()


def test_words_trained_with_onnx_decode_identically_with_torch(data):
    encoders = load_on_both_devices(lambda: UtteranceEncoder(load_front_end(SPEECH_ENCODER)))
    training_rows, test_rows = corpora.split_per_class(
        corpora.list_spoken_word_rows(), "slot.word", 4, seed=1
    )
    model = train_grounded_model(
        [
            Utterance(
                encoders[0].encode_utterance(read_audio(row["audio"]), True),
                [Reading({"word": row["slot.word"]}, 1)],
            )
            for row in training_rows
        ]
    ).model
    pairs = [
        [decode_readings(model, encoder.encode_utterance(read_audio(row["audio"]))) for encoder in encoders]
        for row in test_rows[:60]
    ]
    confident_pairs = [
        (cpu_result[0].meaning, gpu_result[0].meaning)
        for cpu_result, gpu_result in pairs
        if cpu_result and gpu_result and cpu_result[0].probability > 0.8
    ]
    assert len(confident_pairs) > 20
    assert all(cpu_result == gpu_result for cpu_result, gpu_result in confident_pairs)


def test_image_embeddings_agree_between_onnx_and_torch(data):
    views = [(read_color(row["image"]), read_mask(row["mask"])) for row in corpora.list_eth80_rows()[::150]]
    on_cpu, on_gpu = load_on_both_devices(lambda: AppearanceEncoder().encode_views(views))
    assert (on_cpu * on_gpu).sum(axis=1).min() > 0.98


def test_segment_anything_gives_the_same_mask_in_torch_and_in_onnx(data):
    rgb = read_color(corpora.list_osd_rows()[0]["image"])

    def predict_mask():
        with patch.object(sam, "_load_part", sam._load_part.__wrapped__):
            return sam.PromptableImage(rgb).predict_from_box(np.array([[0.2, 0.1], [0.8, 0.9]])).logits[0] > 0

    assert compute_iou(*load_on_both_devices(predict_mask)) > 0.9


def test_a_gpu_host_without_torch_weights_falls_back_to_the_cpu(caplog):
    samples = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    with simulate_device(gpu=False):
        expected = load_front_end(SPEECH_ENCODER)(samples)
    with (
        patch.object(onnx_encoder, "has_gpu", lambda: True),
        patch("showsay_speech.encoding.front_ends._build_torch_module", side_effect=OSError),
    ):
        assert load_front_end(SPEECH_ENCODER)(samples) == pytest.approx(expected)
    assert "runs on the CPU" in caplog.text
