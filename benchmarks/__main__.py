"""Runs every benchmark module."""

import subprocess
import sys

# Each module runs in a separate process, because some set their CPU affinity.
for name in (
    "accuracy",
    "segmentation",
    "tracking",
    "label_free",
    "concepts",
    "file_formats",
    "robustness",
    "spoken_commands",
    "confidence",
    "speech_synthesis",
    "text_translation",
    "word_discovery",
    "peers",
    "speed",
    "interfaces",
    "edge",
    "console",
    "operations",
):
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
