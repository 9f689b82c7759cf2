"""Converts a caller's paths, arrays and lesson rows to messages. Invalid input raises `BadInputError`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import BytesIO
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.algorithms.downmix import downmix_channels
from showsay.arrays import Floats
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.lesson_rows import (
    VISUAL_COLUMNS,
    build_row_audio,
    build_row_visual_input,
    build_tracks_message,
    set_cameras,
)
from showsay.errors import BadInputError
from showsay.formats.lesson.parallel_text import read_parallel_lesson
from showsay.formats.lesson.reader import Row, read_lesson
from showsay.formats.lesson.sidecar_files import read_cameras
from showsay.formats.media.file_types import IMAGE_SUFFIXES, TABLE_SUFFIXES
from showsay.scene import Camera
from showsay.v1 import episode_pb2 as pb
from showsay.v1 import typewriter_pb2, voice_pb2

type StrPath = str | PathLike[str]
type AudioInput = StrPath | NDArray[Any] | Row
type ImageInput = StrPath | NDArray[Any]
type VisualInput = ImageInput | Mapping[str, NDArray[Any]] | Row


@dataclass(frozen=True)
class VisualOptions:
    """What may accompany a visual input. Each field stands for the lesson column of its name."""

    depth: ImageInput | None = None
    camera: StrPath | Camera | None = None
    mask: ImageInput | None = None
    up: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Typewriter:
    """Which recognizer transcribes speech. None selects the default."""

    backend: str | None = None  # units, whisper or vosk
    language: str | None = None
    model: StrPath | None = None  # Whisper's hub name or directory, or Vosk's directory


def build_typewriter_message(typewriter: Typewriter | None) -> typewriter_pb2.Typewriter:
    """Convert `typewriter`, or the default one for None."""
    typewriter = typewriter or Typewriter()
    return typewriter_pb2.Typewriter(
        backend=typewriter.backend or "",
        language=(typewriter.language or "").lower(),
        model=resolve_model_name(typewriter.model) or "",
    )


def build_voice_message(voice: str) -> voice_pb2.Voice.ValueType:
    """Convert `voice`, which is "teacher" or "robot" in any letter case."""
    voices = {"teacher": voice_pb2.VOICE_UNSPECIFIED, "robot": voice_pb2.VOICE_ROBOT}
    if voice.lower() not in voices:
        raise BadInputError(f'There is no voice "{voice}". Use {" or ".join(voices)}.')
    return voices[voice.lower()]


def resolve_model_name(source: StrPath | None) -> str | None:
    """Return a hub name unchanged, and a model's directory as an absolute path that a server can open."""
    if source is None:
        return None
    is_directory = any(Path(source, name).exists() for name in ("config.json", "am", "final.mdl"))
    return str(Path(source).absolute()) if is_directory else fspath(source)


def load_lesson_rows(
    lesson: StrPath | Sequence[Row], meanings: StrPath | None, encoding: str | None
) -> Sequence[Row]:
    """Return the rows of `lesson`: a path, parsed rows, or a text file parallel to `meanings`."""
    if not isinstance(lesson, str | PathLike):
        return lesson
    return (
        read_parallel_lesson(Path(lesson), Path(meanings), encoding)
        if meanings
        else read_lesson(Path(lesson), encoding)
    )


def mix_to_mono(samples: NDArray[Any]) -> Floats:
    """Return (T,) or multichannel `samples` as (T,) float64. The shorter axis holds the channels."""
    if samples.ndim not in {1, 2} or samples.dtype.kind not in "fiu" or not np.isfinite(samples).all():
        raise BadInputError(
            "Samples must be finite numbers of shape (samples,) or (samples, channels), but are"
            f" {samples.dtype} of shape {samples.shape}."
        )
    floats = samples.astype(np.float64)
    if floats.ndim == 1:
        return floats
    return downmix_channels(floats.T if len(floats) <= floats.shape[1] else floats)


def get_input_file(source: AudioInput | VisualInput, columns: tuple[str, ...] = VISUAL_COLUMNS) -> str | None:
    """Return the path of `source`, or None for an array. A row's is in the first of `columns` that it has."""
    if isinstance(source, Row):
        return next(
            (str(source.directory / source.cells[key]) for key in columns if key in source.cells), None
        )
    return fspath(source) if isinstance(source, str | PathLike) else None


def get_row_origin(*inputs: object) -> str:
    """Return the origin of the first lesson row among `inputs`, or an empty string."""
    return next((row.origin for row in inputs if isinstance(row, Row)), "")


def build_audio_message(
    audio: AudioInput, rate_hz: int | None, attachments: FileAttachments
) -> pb.Audio | None:
    """Convert `audio`. An array needs `rate_hz`, and is normalized; a file is added to `attachments`."""
    if not isinstance(audio, np.ndarray):
        return build_row_audio(
            audio if isinstance(audio, Row) else Row({"audio": fspath(audio)}), attachments
        )
    from showsay.formats.media.writers import encode_wav

    if not rate_hz or rate_hz < 0:
        raise BadInputError("Samples need a sample rate: pass rate_hz.")
    samples = mix_to_mono(audio)
    if len(samples):
        samples -= samples.mean()
        samples /= np.abs(samples).max() or 1
    return pb.Audio(file=pb.File(name="The audio", content=encode_wav(samples, rate_hz)))


def build_visual_message(
    visual_input: VisualInput, options: VisualOptions, attachments: FileAttachments
) -> pb.Sight | None:
    """Convert a recording, a still or tracks. Its files are added to `attachments`."""
    if isinstance(visual_input, Row):
        return build_row_visual_input(visual_input, attachments)
    if isinstance(visual_input, Mapping):
        return pb.Sight(
            tracks=build_tracks_message(
                {name: _validate_track(rows) for name, rows in visual_input.items()}, options.up
            )
        )
    if isinstance(visual_input, np.ndarray) and visual_input.ndim == 4:
        if options.depth is not None and getattr(options.depth, "ndim", 0) != 3:
            raise BadInputError(
                f"depth must be a (T, H, W) array when colour is an array of shape {visual_input.shape}."
            )
        message = pb.Sight()
        for name, frames in ("colour", visual_input), ("depth", options.depth):
            if isinstance(frames, np.ndarray):
                files = (
                    _build_image_file(frame, f"{name}/{index}", attachments)
                    for index, frame in enumerate(frames)
                )
                getattr(message.recording, name).frames.extend(files)
    elif isinstance(visual_input, np.ndarray) or Path(visual_input).suffix.lower() in IMAGE_SUFFIXES:
        sources = {"image": visual_input, "depth": options.depth, "mask": options.mask}
        message = pb.Sight()
        for name, image in sources.items():
            if image is not None:
                getattr(message.still, name).CopyFrom(_build_image_file(image, name, attachments))
    else:
        column = "tracks" if Path(visual_input).suffix.lower() in TABLE_SUFFIXES else "video"
        sources = {column: visual_input, "depth": options.depth, "mask": options.mask, "up": options.up}
        if any(isinstance(value, np.ndarray) for value in sources.values()):
            raise BadInputError("With a file, depth must be a file too.")
        if not isinstance(options.camera, Camera):  # a bag's own calibration is then not asked for
            sources["camera"] = options.camera
        cells = {key: str(value) for key, value in sources.items() if value is not None}
        message = build_row_visual_input(Row(cells, encoding=options.encoding), attachments) or pb.Sight()
    if (camera := options.camera) and not message.HasField("tracks"):
        target = message.still if message.HasField("still") else message.recording
        if isinstance(camera, Camera):
            set_cameras(target, camera)
        else:
            set_cameras(target, *read_cameras(Path(camera), fspath(camera)))
    return message


def _validate_track(rows: NDArray[Any]) -> NDArray[Any]:
    rows = np.asarray(rows, float)
    if rows.ndim != 2 or rows.shape[1] != 4:
        raise BadInputError(
            f"Each track must be (T, 4) rows of t, x, y and z, but one has shape {rows.shape}."
        )
    return np.asarray(rows[np.isfinite(rows).all(axis=1)])


def _build_image_file(image: ImageInput, name: str, attachments: FileAttachments) -> pb.File:
    if not isinstance(image, np.ndarray):
        return attachments.add_file(Row({name: fspath(image)}).path(name), fspath(image))
    from PIL import Image

    if name == "mask":
        image = (image != 0).astype(np.uint8)
    elif name.startswith("depth"):
        image = image.astype(np.float32 if image.dtype.kind == "f" else np.int32)
    elif image.dtype != np.uint8 or image.shape[2:] != (3,):
        raise BadInputError(
            f"Colour must be (H, W, 3) RGB of uint8, but is {image.dtype} of shape {image.shape}."
        )
    expected_ndim = 2 if name == "mask" or name.startswith("depth") else 3
    if not image.size or image.ndim != expected_ndim:
        raise BadInputError(
            f"The {name} must be a non-empty array of {expected_ndim} dimensions, but has shape"
            f" {image.shape}."
        )
    Image.fromarray(image).save(buffer := BytesIO(), "TIFF")
    return pb.File(name=name, content=buffer.getvalue())
