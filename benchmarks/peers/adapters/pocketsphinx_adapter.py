"""Transcribes with pocketsphinx and the JSGF grammar in the first argument."""

import sys

import soundfile
from job_loop import serve_jobs
from pocketsphinx import Decoder

decoder = Decoder(lm=None, loglevel="FATAL")
decoder.add_jsgf_string("task", sys.argv[1])
decoder.activate_search("task")


def transcribe(path):
    decoder.start_utt()
    decoder.process_raw(soundfile.read(path, dtype="int16")[0].tobytes(), full_utt=True)
    decoder.end_utt()
    return hypothesis.hypstr if (hypothesis := decoder.hyp()) else ""


serve_jobs(transcribe)
