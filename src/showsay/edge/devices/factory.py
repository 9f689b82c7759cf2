"""Creates devices from their command-line names."""

from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from showsay.edge.devices import Button, Loudspeaker, Microphone, VideoSource
from showsay.edge.devices.audio import SoundCard
from showsay.errors import BadInputError
from showsay.formats.lesson.reader import read_lesson
from showsay.formats.lesson.sidecar_files import read_camera
from showsay.scene import Camera

_PLUGIN_PREFIX = "python:"


@dataclass(frozen=True)
class Devices:
    """The input devices of a session."""

    video: VideoSource
    microphone: Microphone | None
    button: Button | None = None  # None selects the space bar
    intrinsics: Camera | None = None  # overrides the camera's intrinsics


def create_devices(video: str, camera: Path | None, microphone: str | None, button: str | None) -> Devices:
    """Create the devices that the command line names.

    Args:
        video: kinect, webcam, ws://HOST:PORT, replay:LESSON or python:MODULE:CLASS.
        camera: A camera file that overrides the intrinsics.
        microphone: A sound card's index or name, or python:MODULE:CLASS. None selects the default.
        button: python:MODULE:CLASS. None selects the space bar.

    Raises:
        BadInputError: A name is invalid, or a replay is combined with a microphone or a button.
    """
    intrinsics = read_camera(camera, str(camera)) if camera else None
    kind, _, lesson_path = video.partition(":")
    if kind == "replay":
        from showsay.edge.devices.replay import Replay

        if microphone or button:
            raise BadInputError("A replay supplies its own microphone and button. Omit those options.")
        replay = Replay(read_lesson(Path(lesson_path)))
        return Devices(replay, replay, replay, intrinsics)
    return Devices(
        _create_video_source(video),
        _create_audio_device(microphone, "sounds"),
        _load_plugin(button, "is_down") if button else None,
        intrinsics,
    )


def create_loudspeaker(name: str | None) -> Loudspeaker | None:
    """Return the loudspeaker called `name`, as for a microphone, or None if `name` is "none"."""
    return None if name == "none" else _create_audio_device(name, "play")


def _create_video_source(name: str) -> VideoSource:
    match name.split(":", 1):
        case ["kinect", *index] if all(argument.isdecimal() for argument in index):
            from showsay.edge.devices.kinect import Kinect

            return Kinect(int(index[0]) if index else 0)
        case ["webcam", *device]:
            from showsay.edge.devices.webcam import Webcam

            return Webcam(
                *(f"/dev/video{argument}" if argument.isdecimal() else argument for argument in device)
            )
        case ["ws" | "wss", _]:
            from showsay.edge.devices.ros import RosCamera

            return RosCamera(name)
        case ["python", _]:
            plugin: VideoSource = _load_plugin(name, "shots")
            return plugin
    raise BadInputError(
        f'There is no video source "{name}".'
        f" Use kinect, webcam, ws://HOST:PORT, replay:LESSON or {_PLUGIN_PREFIX}MODULE:CLASS."
    )


def _create_audio_device(name: str | None, required_method: str) -> Any:
    if name and name.startswith(_PLUGIN_PREFIX):
        return _load_plugin(name, required_method)
    return SoundCard(int(name) if name and name.isdecimal() else name)


def _load_plugin(name: str, required_method: str) -> Any:
    try:
        factory = resolve_name(name.removeprefix(_PLUGIN_PREFIX))
    except (ImportError, AttributeError, ValueError) as error:
        raise BadInputError(
            f"{name} cannot be loaded ({error})."
            f" Give {_PLUGIN_PREFIX}MODULE:CLASS, with the module on PYTHONPATH."
        ) from error
    if not (callable(factory) and hasattr(device := factory(), required_method)):
        raise BadInputError(f"{name} is not a class with a method called {required_method}.")
    return device
