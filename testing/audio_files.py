"""Audio files in arbitrary codecs, rates and channel layouts."""

import av
import numpy as np
import soxr

from showsay.formats.media.audio import RATE_HZ


def write_encoded_audio(path, samples, codec, rate_hz, gains):
    """Encode mono `samples` to `path`, with one channel for each of `gains`, and return `path`."""
    layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(gains)]
    channels = np.outer(gains, soxr.resample(samples, RATE_HZ, rate_hz)).astype(np.float32)
    with av.open(path, "w") as file:
        stream = file.add_stream(codec, rate_hz, layout=layout)
        stream.cctx.bit_rate = 96_000
        for start in range(0, channels.shape[1], 1000):
            frame = av.AudioFrame.from_ndarray(channels[:, start : start + 1000].copy(), "fltp", layout)
            frame.rate, frame.pts = rate_hz, start
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path
