"""Browser widgets. Each is a Vue component in a JavaScript file, with no build step."""

from collections.abc import Awaitable, Callable, Sequence

from nicegui import ui

from showsay.config.limits import MAX_UTTERANCE_S
from showsay.console.app_state import AppState
from showsay.console.components import get_role_css_class
from showsay.console.stage_objects import StageObject
from showsay.console.uploads import UploadBatch
from showsay.reports import encode_data_url
from showsay.v1.live_pb2 import WatchResponse
from showsay.v1.review_pb2 import Playback, ShowEpisodeResponse

type UploadHandler = Callable[[UploadBatch], Awaitable[None] | None]


class Stage(ui.element, component="stage.js", dependencies=["playhead.js", "projection.js"]):
    """Objects on a table, in 3-D, with their paths. If it is `editable`, they can be moved."""

    def __init__(
        self, objects: Sequence[StageObject], *, editable: bool = False, autoplay: bool = False
    ) -> None:
        super().__init__()
        self.props.update(objects=objects, editable=editable, autoplay=autoplay)

    def show(self, objects: Sequence[StageObject]) -> None:
        """Replace the displayed `objects`."""
        self.props["objects"] = objects


class VideoPlayer(ui.element, component="video_player.js", dependencies=["playhead.js"]):
    """An episode's frames, with its tracks drawn over them."""

    def __init__(self, details: ShowEpisodeResponse, objects: Sequence[StageObject]) -> None:
        super().__init__()
        self.props.update(
            frames=[
                [glimpse.time_s, encode_data_url(glimpse.jpeg, "image/jpeg")] for glimpse in details.glimpses
            ],
            traces=[
                {
                    "name": stage_object.name,
                    "role": stage_object.role,
                    "times": list(track.times_s),
                    "points": list(trace.places),
                }
                for stage_object, track, trace in zip(
                    objects, details.scene.tracks, details.traces, strict=True
                )
            ],
        )


class ObjectPreview(ui.element, component="object_preview.js", dependencies=["projection.js"]):
    """A small rendering of one object."""

    def __init__(self, stage_object: StageObject) -> None:
        super().__init__()
        self.props["stageObject"] = stage_object


class AnnotatedFrame(ui.element, component="annotated_frame.js"):
    """A live frame with object outlines and trails."""

    def show(self, view: WatchResponse) -> None:
        """Display `view`."""
        self.props["view"] = {
            "frame": encode_data_url(view.jpeg, "image/jpeg"),
            "size": [view.width, view.height],
            "outlines": [
                {"name": outline.object.name or "unknown", "border": list(outline.border_px)}
                for outline in view.outlines
            ],
            "trails": [list(trail.points_px) for trail in view.trails],
        }


class Waveform(ui.element, component="waveform.js"):
    """An utterance to play, with its words marked."""

    def __init__(self, speech: Playback) -> None:
        super().__init__()
        self.props.update(
            sound=encode_data_url(speech.wav, "audio/wav"),
            words=[
                {
                    "name": word.concept,
                    "role": get_role_css_class(word.role),
                    "start": word.stretch.start_s,
                    "end": word.stretch.end_s,
                }
                for word in speech.words
            ],
        )


class AudioButton(ui.element, component="audio_button.js"):
    """A button that plays `wav`, with an accessible `label` and a visible `caption`."""

    def __init__(self, wav: bytes, label: str, caption: str = "", *, autoplay: bool = False) -> None:
        super().__init__()
        self.props.update(
            sound=encode_data_url(wav, "audio/wav"), label=label, caption=caption, autoplay=autoplay
        )


class _UploadWidget(ui.element, dependencies=["upload.js"]):
    def __init__(self, state: AppState, on_upload: UploadHandler, table: Stage | None) -> None:
        super().__init__()
        self.props["table"] = table and table.id
        self.on("sent", lambda event: on_upload(state.uploads.pop_batch(str(event.args))))


class Recorder(_UploadWidget, component="recorder.js"):
    """A button that records the microphone and uploads the result.

    Args:
        state: Stores the upload.
        label: The button's text.
        on_upload: Called with the uploaded batch.
        table: A stage whose tracks are recorded too.
        camera: Whether to record video too.
        use_spacebar: Whether the space bar starts and stops recording.
    """

    def __init__(
        self,
        state: AppState,
        label: str,
        on_upload: UploadHandler,
        *,
        table: Stage | None = None,
        camera: bool = False,
        use_spacebar: bool = True,
    ) -> None:
        super().__init__(state, on_upload, table)
        self.props.update(label=label, camera=camera, spacebar=use_spacebar, maxSeconds=MAX_UTTERANCE_S - 2)


class Dropzone(_UploadWidget, component="dropzone.js"):
    """A file picker and drop target.

    Args:
        state: Stores the upload.
        label: The button's text.
        on_upload: Called with the uploaded batch.
        table: A stage whose tracks are added to the files.
        allow_directories: Whether to offer a directory picker.
        small: Whether to show only the button.
    """

    def __init__(
        self,
        state: AppState,
        label: str,
        on_upload: UploadHandler,
        *,
        table: Stage | None = None,
        allow_directories: bool = False,
        small: bool = False,
    ) -> None:
        super().__init__(state, on_upload, table)
        self.props.update(label=label, allowDirectories=allow_directories, small=small)
