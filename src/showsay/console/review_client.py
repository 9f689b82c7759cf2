"""Client of ptmove's `ReviewService`."""

from collections.abc import Callable, Sequence

from showsay.client.answers import Plan
from showsay.client.file_upload import FileAttachments
from showsay.client.learner import Learner
from showsay.client.requests.inputs import VisualOptions, build_audio_message, build_visual_message
from showsay.domain.meaning import Meaning
from showsay.formats.lesson.reader import Row
from showsay.rpc.error_mapping import translate_rpc_errors
from showsay.rpc.progress_stream import wait_for_result
from showsay.v1 import review_pb2 as pb
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub
from showsay.v1.review_pb2_grpc import ReviewServiceStub

type ProgressCallback = Callable[[str, float], None]


class ReviewClient:
    """Queries and edits `learner`. Every call may raise `BadInputError` or `UnreachableError`."""

    def __init__(self, learner: Learner) -> None:
        self._name, channel, self._peer = learner.connection
        self._stub, self._upload_stub = ReviewServiceStub(channel), PtmoveServiceStub(channel)

    def rank_episodes(self, skip: int = 0, max_count: int = 0, concept: str = "") -> pb.RankEpisodesResponse:
        """Return a page of episodes: doubtful ones first, then the newest.

        Args:
            skip: The number of episodes to omit from the start.
            max_count: The page size, or 0 for no limit.
            concept: If not empty, only episodes with this concept are listed.
        """
        with translate_rpc_errors(self._peer):
            return self._stub.RankEpisodes(
                pb.RankEpisodesRequest(learner=self._name, skip=skip, most=max_count, concept=concept)
            )

    def get_episode(self, episode_id: str) -> pb.ShowEpisodeResponse:
        """Return the details and media of `episode_id`."""
        with translate_rpc_errors(self._peer):
            return self._stub.ShowEpisode(pb.ShowEpisodeRequest(learner=self._name, id=episode_id))

    def list_word_orders(self) -> Sequence[pb.WordOrder]:
        """Return the role orders of the taught utterances."""
        with translate_rpc_errors(self._peer):
            return self._stub.ListWordOrders(pb.ListWordOrdersRequest(learner=self._name)).orders

    def locate_words(self, audio_row: Row) -> pb.Playback:
        """Return the audio of `audio_row`, with the time span of each recognized word."""
        request = pb.LocateWordsRequest(
            learner=self._name, audio=build_audio_message(audio_row, None, attachments := FileAttachments())
        )
        with translate_rpc_errors(self._peer):
            return self._stub.LocateWords(attachments.attach_files(request, self._upload_stub)).speech

    def correct_command(
        self, audio_row: Row, meaning: Meaning, scene: Row | None, progress: ProgressCallback
    ) -> Plan | None:
        """Teach a command with its correct meaning.

        Args:
            audio_row: The command's audio.
            meaning: Its concepts, by role.
            scene: The scene that it was given in, if any.
            progress: Called as training proceeds.

        Returns:
            The plan of the corrected command, if there is one.
        """
        attachments = FileAttachments()
        request = pb.CorrectCommandRequest(
            learner=self._name,
            audio=build_audio_message(audio_row, None, attachments),
            meaning=meaning,
            scene=build_visual_message(scene, VisualOptions(), attachments) if scene else None,
        )
        with translate_rpc_errors(self._peer):
            response = wait_for_result(
                self._stub.CorrectCommand(attachments.attach_files(request, self._upload_stub)), progress
            )
        return Plan.from_proto(None, response.plan, response.episode) if response.HasField("plan") else None

    def amend(self, request: pb.AmendRequest, progress: ProgressCallback) -> str:
        """Apply `request` to this learner, calling `progress`, and return its undo token."""
        request.learner = self._name
        with translate_rpc_errors(self._peer):
            return wait_for_result(self._stub.Amend(request), progress).undo

    def assess(self, progress: ProgressCallback) -> None:
        """Measure and store the learning curve and confusions, calling `progress`."""
        with translate_rpc_errors(self._peer):
            wait_for_result(self._stub.Assess(pb.AssessRequest(learner=self._name)), progress)

    def get_assessment(self) -> pb.Assessment | None:
        """Return the assessment, or None if the learner has changed since the last one."""
        with translate_rpc_errors(self._peer):
            response = self._stub.GetAssessment(pb.GetAssessmentRequest(learner=self._name))
        return response.assessment if response.HasField("assessment") else None
