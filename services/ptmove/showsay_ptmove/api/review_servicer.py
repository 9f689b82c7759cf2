"""ReviewService. review.proto documents each call."""

from collections.abc import Iterator
from functools import partial

import grpc

from showsay.errors import BadInputError
from showsay.v1 import review_pb2 as pb
from showsay.v1 import review_pb2_grpc
from showsay_ptmove.api import converters
from showsay_ptmove.api.jobs import stream_atomic_job
from showsay_ptmove.domain.progress import ProgressCallback
from showsay_ptmove.inference.command_pipeline import CommandPipeline
from showsay_ptmove.proto_conversion import assessment_to_proto
from showsay_ptmove.review.command_correction import plan_episode, teach_correction
from showsay_ptmove.review.edits import (
    EditBuilder,
    apply_undoable_edit,
    build_merge,
    build_relabeling,
    build_removal,
)
from showsay_ptmove.review.episode_queries import EpisodeQueries
from showsay_ptmove.review.learning_curve import assess_learner, find_assessment
from showsay_ptmove.review.undo import undo_edit
from showsay_ptmove.training.ingestion import Trainer


class ReviewServicer(review_pb2_grpc.ReviewServiceServicer):
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._open_learner = trainer.open_learner

    def RankEpisodes(
        self, request: pb.RankEpisodesRequest, context: grpc.ServicerContext
    ) -> pb.RankEpisodesResponse:
        if request.skip < 0 or request.most < 0:
            raise BadInputError(f"skip ({request.skip}) and most ({request.most}) cannot be negative.")
        queries = EpisodeQueries(self._open_learner(request.learner))
        page = queries.rank_episodes(concept_name=request.concept, offset=request.skip, limit=request.most)
        return pb.RankEpisodesResponse(
            episodes=map(converters.reviewed_episode_to_proto, page.episodes),
            total=page.total_count,
            doubtful=page.flagged_count,
        )

    def ShowEpisode(
        self, request: pb.ShowEpisodeRequest, context: grpc.ServicerContext
    ) -> pb.ShowEpisodeResponse:
        details = EpisodeQueries(self._open_learner(request.learner)).get_episode_details(request.id)
        return converters.episode_details_to_proto(details)

    def ListWordOrders(
        self, request: pb.ListWordOrdersRequest, context: grpc.ServicerContext
    ) -> pb.ListWordOrdersResponse:
        orders = EpisodeQueries(self._open_learner(request.learner)).list_word_orders()
        return pb.ListWordOrdersResponse(
            orders=[
                pb.WordOrder(roles=order.roles, times=order.count, motions=order.motions) for order in orders
            ]
        )

    def LocateWords(
        self, request: pb.LocateWordsRequest, context: grpc.ServicerContext
    ) -> pb.LocateWordsResponse:
        playback = EpisodeQueries(self._open_learner(request.learner)).align_words(request.audio)
        return pb.LocateWordsResponse(speech=converters.playback_to_proto(playback))

    def CorrectCommand(
        self, request: pb.CorrectCommandRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.CorrectCommandResponse]:
        if not request.meaning or not request.HasField("audio"):
            raise BadInputError("A correction needs the command's audio and its meaning.")

        def run_correction(report_progress: ProgressCallback) -> pb.CorrectCommandResponse:
            episode_id = teach_correction(
                self._trainer, request.learner, request.audio, request.meaning, report_progress
            )
            plan = None
            if request.HasField("scene"):
                plan = plan_episode(
                    CommandPipeline(self._open_learner(request.learner)), episode_id, request.scene
                )
            return pb.CorrectCommandResponse(
                plan=converters.plan_to_proto(plan) if plan else None, episode=episode_id
            )

        return stream_atomic_job(run_correction, pb.CorrectCommandResponse, context)

    def Amend(self, request: pb.AmendRequest, context: grpc.ServicerContext) -> Iterator[pb.AmendResponse]:
        def run_amendment(report_progress: ProgressCallback) -> pb.AmendResponse:
            learner_name = self._open_learner(request.learner).learner.name
            if request.HasField("undo"):
                undo_edit(self._trainer, learner_name, request.undo, report_progress)
                return pb.AmendResponse()
            token = apply_undoable_edit(
                self._trainer.resources, learner_name, _parse_edit(request), report_progress
            )
            return pb.AmendResponse(undo=token)

        return stream_atomic_job(run_amendment, pb.AmendResponse, context)

    def Assess(self, request: pb.AssessRequest, context: grpc.ServicerContext) -> Iterator[pb.AssessResponse]:
        def run_assessment(report_progress: ProgressCallback) -> pb.AssessResponse:
            assessment = assess_learner(self._open_learner(request.learner), report_progress)
            return pb.AssessResponse(assessment=assessment_to_proto(assessment))

        return stream_atomic_job(run_assessment, pb.AssessResponse, context)

    def GetAssessment(
        self, request: pb.GetAssessmentRequest, context: grpc.ServicerContext
    ) -> pb.GetAssessmentResponse:
        assessment = find_assessment(self._open_learner(request.learner))
        return pb.GetAssessmentResponse(assessment=assessment_to_proto(assessment) if assessment else None)


def _parse_edit(request: pb.AmendRequest) -> EditBuilder:
    match request.WhichOneof("change"):
        case "label":
            return partial(build_relabeling, episode_id=request.label.episode, labels=request.label.labels)
        case "merge":
            merge = request.merge
            return partial(build_merge, source_label=merge.concept, target_label=merge.into, kind=merge.kind)
        case "forget":
            return partial(build_removal, targets=request.forget.targets, kind=request.forget.kind)
        case _:
            raise BadInputError("The request names no change. Set label, merge, forget or undo.")
