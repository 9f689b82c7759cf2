"""Encodes arrays as a lesson's media files."""

import io
import wave
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from showsay.arrays import Floats
from showsay.scene import Camera, Frame


def encode_wav(samples: Floats, rate_hz: int) -> bytes:
    """Encode (T,) or (T, channels) samples in [-1, 1] as 16-bit WAV."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((samples.shape[1] if samples.ndim > 1 else 1, 2, rate_hz, 0, "NONE", ""))
        file.writeframes(np.clip(np.round(samples * 2**15), -(2**15), 2**15 - 1).astype("<i2").tobytes())
    return buffer.getvalue()


def encode_mp4(frames: Iterable[Frame]) -> bytes:
    """Encode the color of one or more frames of equal size as H.264, each at its own `time_s`."""
    buffer, time_base = io.BytesIO(), Fraction(1, 1000)
    with av.open(buffer, "w", "mp4", options={"fflags": "+bitexact"}) as file:
        stream = file.add_stream("libx264", options={"preset": "veryfast", "crf": "20"})
        stream.cctx.pix_fmt, stream.cctx.thread_count, stream.cctx.time_base = "yuv420p", 1, time_base
        for index, frame in enumerate(frames):
            if index == 0:  # yuv420p needs even dimensions
                stream.cctx.height, stream.cctx.width = (side + side % 2 for side in frame.rgb.shape[:2])
            video_frame = av.VideoFrame.from_ndarray(frame.rgb, "rgb24")
            video_frame.pts, video_frame.time_base = round(frame.time_s / time_base), time_base
            file.mux(stream.encode(video_frame))
        file.mux(stream.encode())
    return buffer.getvalue()


def write_clip(
    frames: Iterable[Frame], camera: Camera, fps: int, samples: Floats, rate_hz: int, video: Path
) -> None:
    """Write `frames` to `video` as H.264, with (T,) `samples` as its AAC audio stream, as a phone does."""
    with av.open(video, "w", options={"fflags": "+bitexact"}) as file:
        color_stream = file.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "23"})
        color_stream.cctx.width, color_stream.cctx.height = camera.width, camera.height
        color_stream.cctx.pix_fmt, color_stream.cctx.thread_count = "yuv420p", 1
        audio_stream = file.add_stream("aac", rate_hz, layout="mono")
        audio_frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), "fltp", "mono")
        audio_frame.sample_rate, audio_frame.pts = rate_hz, 0
        file.mux(audio_stream.encode(audio_frame) + audio_stream.encode())
        for frame in frames:
            file.mux(color_stream.encode(av.VideoFrame.from_ndarray(frame.rgb, "rgb24")))
        file.mux(color_stream.encode())


def write_recording(frames: Iterable[Frame], camera: Camera, fps: int, video: Path, depth: Path) -> None:
    """Write the color of `frames` to `video` as H.264, and their depth to `depth` as lossless FFV1."""
    with (
        av.open(video, "w", options={"fflags": "+bitexact"}) as color_file,
        av.open(depth, "w", options={"fflags": "+bitexact"}) as depth_file,
    ):
        color_stream = color_file.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "23"})
        # Every depth frame is a key frame, so that a reader can skip frames without decoding them.
        depth_stream = depth_file.add_stream("ffv1", fps, {"g": "1"})
        for stream, pixel_format in (color_stream, "yuv420p"), (depth_stream, "gray16le"):
            stream.cctx.width, stream.cctx.height = camera.width, camera.height
            stream.cctx.pix_fmt, stream.cctx.thread_count = pixel_format, 1
        for frame in frames:
            assert frame.depth_m is not None
            depth_in_units = np.rint(frame.depth_m / camera.depth_unit_m).astype(np.uint16)
            color_file.mux(color_stream.encode(av.VideoFrame.from_ndarray(frame.rgb, "rgb24")))
            depth_file.mux(depth_stream.encode(av.VideoFrame.from_ndarray(depth_in_units, "gray16le")))
        color_file.mux(color_stream.encode())
        depth_file.mux(depth_stream.encode())
