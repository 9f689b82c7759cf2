"""Transcribes with faster-whisper. The arguments are the thread count and the model directory."""

import sys

import soundfile
from faster_whisper import WhisperModel
from job_loop import serve_jobs

model = WhisperModel(sys.argv[2], device="cpu", compute_type="int8", cpu_threads=int(sys.argv[1]))


def transcribe(path):
    samples = soundfile.read(path, dtype="float32")[0]  # its own decoder fails with PyAV 19
    segments, _ = model.transcribe(samples, "en", beam_size=1, without_timestamps=True, temperature=0)
    return " ".join(segment.text for segment in segments)


serve_jobs(transcribe)
