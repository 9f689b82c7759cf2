import sys

from benchmarks.peers.dqn import compare_dqn
from benchmarks.peers.motion_recognition import compare_motion_recognition
from benchmarks.peers.neural_translation import compare_neural_translation
from benchmarks.peers.object_segmentation import compare_object_segmentation
from benchmarks.peers.speech_recognition import compare_speech_recognition
from testing.commands import run_benchmarks

BENCHMARKS = {
    "speech": compare_speech_recognition,
    "objects": compare_object_segmentation,
    "motion": compare_motion_recognition,
    "neural": compare_neural_translation,
    "dqn": compare_dqn,
}

run_benchmarks(BENCHMARKS, sys.argv[1:])
