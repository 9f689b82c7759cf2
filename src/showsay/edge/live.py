"""Client of ptmove's `LiveService`, which serves a learner's live camera."""

from collections.abc import Generator

from showsay.client.answers import Plan
from showsay.client.file_upload import FileAttachments
from showsay.client.learner import Learner
from showsay.client.requests.inputs import AudioInput, build_audio_message, build_voice_message
from showsay.rpc import converters
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.rpc.progress_stream import iter_responses
from showsay.scene import Scene
from showsay.v1 import live_pb2 as pb
from showsay.v1.live_pb2_grpc import LiveServiceStub
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub

_LOOK_TIMEOUT_S = 30


class Live:
    """A learner's live camera.

    Every call may raise `UnreachableError`.

    Args:
        learner: Supplies the connection and the learner's name.
        source: The required camera's ID. If empty, any camera that streams to the learner is accepted.
    """

    def __init__(self, learner: Learner, source: str = "") -> None:
        self.name, channel, self.peer = learner.connection
        self.stub, self._uploads, self.source = LiveServiceStub(channel), PtmoveServiceStub(channel), source

    def watch(self) -> Generator[pb.WatchResponse]:
        """Yield camera images with their object outlines, until the generator is closed."""
        with translate_rpc_errors(self.peer):
            yield from iter_responses(self.stub.Watch(pb.WatchRequest(learner=self.name)))

    def look(self) -> tuple[Scene, bool]:
        """Return the current scene, and whether a person is handling its objects.

        Raises:
            BadInputError: The camera is not streaming.
        """
        with translate_rpc_errors(self.peer):
            response = self.stub.Look(
                pb.LookRequest(learner=self.name, source=self.source), timeout=_LOOK_TIMEOUT_S
            )
        return converters.scene_from_proto(response.scene), response.handled

    def plan(self, audio: AudioInput, rate_hz: int | None = None, voice: str = "teacher") -> Plan:
        """Plan a spoken command in the current scene.

        Args:
            audio: The utterance.
            rate_hz: Required if `audio` is an array.
            voice: The voice of the spoken response.

        Raises:
            BadInputError: The audio is invalid, or the camera is not streaming.
        """
        attachments = FileAttachments()
        request = pb.PlanLiveRequest(
            learner=self.name,
            source=self.source,
            audio=build_audio_message(audio, rate_hz, attachments),
            voice=build_voice_message(voice),
        )
        with translate_rpc_errors(self.peer):
            return Plan.from_proto(
                None, self.stub.PlanLive(attachments.attach_files(request, self._uploads)).plan
            )
