"""PtmoveService. ptmove.proto documents each call."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby

import grpc

from showsay import defaults
from showsay.errors import BadInputError
from showsay.formats.media.images import encode_png
from showsay.rpc import converters
from showsay.rpc.progress_stream import stream_job
from showsay.rpc.retry import retry_once_if_unreachable
from showsay.v1 import ptmove_pb2 as pb
from showsay.v1 import ptmove_pb2_grpc
from showsay.v1.typewriter_pb2 import Typewriter
from showsay_ptmove import proto_conversion
from showsay_ptmove.api import converters as api_converters
from showsay_ptmove.api.jobs import create_progress_sender, stream_atomic_job
from showsay_ptmove.api.metrics import count_answer
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.learner_state import APPEARANCE_MODEL, LearnerSettings, LearnerState
from showsay_ptmove.domain.progress import ProgressCallback, ignore_progress
from showsay_ptmove.domain.word_discovery import Rollout
from showsay_ptmove.inference.command_pipeline import CommandPipeline
from showsay_ptmove.inference.dialogue import Dialogue
from showsay_ptmove.inference.object_naming import name_objects
from showsay_ptmove.inference.scene_description import describe_scene
from showsay_ptmove.inference.speech_synthesis import synthesize_speech
from showsay_ptmove.inference.text_translation import TextTranslator
from showsay_ptmove.inference.track_report import track_recording
from showsay_ptmove.inference.transcription import Transcriber
from showsay_ptmove.review.edits import build_removal, forget_episodes, rename_concept
from showsay_ptmove.review.episode_queries import summarize_episodes
from showsay_ptmove.review.learner_summary import collect_concept_media, suggest_demonstration
from showsay_ptmove.training.ingestion import Trainer
from showsay_ptmove.word_discovery.agent_training import train_agent
from showsay_ptmove.word_discovery.segmentation import segment_speech

_DEFAULT_SETTINGS = LearnerSettings(
    speech_encoder=defaults.SPEECH_ENCODER, image_encoder=defaults.IMAGE_ENCODER
)


class PtmoveServicer(ptmove_pb2_grpc.PtmoveServiceServicer):
    def __init__(self, trainer: Trainer) -> None:
        self._trainer = trainer
        self._resources = trainer.resources
        self._open_learner = trainer.open_learner

    def FindMissingFiles(
        self, request: pb.FindMissingFilesRequest, context: grpc.ServicerContext
    ) -> pb.FindMissingFilesResponse:
        missing = [sha256 for sha256 in request.sha256s if not self._resources.blobs.has_blob(sha256)]
        return pb.FindMissingFilesResponse(sha256s=missing)

    def UploadFiles(
        self, request_iterator: Iterator[pb.UploadFilesRequest], context: grpc.ServicerContext
    ) -> pb.UploadFilesResponse:
        for sha256, requests in groupby(request_iterator, lambda request: request.sha256):
            self._resources.blobs.add_upload(sha256, (request.piece for request in requests))
        return pb.UploadFilesResponse()

    def Teach(self, request: pb.TeachRequest, context: grpc.ServicerContext) -> Iterator[pb.TeachResponse]:
        if not request.episodes:
            raise BadInputError("The lesson has no episodes.")
        learner_name = request.learner or defaults.LEARNER
        overrides = proto_conversion.settings_from_proto(request.settings)

        def run_teaching(report_progress: ProgressCallback) -> pb.TeachResponse:
            result = self._trainer.teach_lesson(learner_name, request.episodes, report_progress, overrides)
            self._trainer.repair_media(learner_name, result.episode_ids)
            taught = pb.Taught(
                added=result.added_count,
                updated=result.updated_count,
                episodes=result.total_count,
                warnings=result.warnings,
                ids=result.episode_ids,
            )
            return pb.TeachResponse(taught=taught)

        return stream_atomic_job(run_teaching, pb.TeachResponse, context)

    def Understand(
        self, request: pb.UnderstandRequest, context: grpc.ServicerContext
    ) -> pb.UnderstandResponse:
        learner_context = self._open_learner(request.learner)
        if request.engine in {"", defaults.ENGINE}:
            recognition = CommandPipeline(learner_context).recognize_speech(request.audio)
        else:
            transcriber = _create_transcriber(learner_context, request.typewriter)
            recognition = retry_once_if_unreachable(
                lambda: TextTranslator(learner_context).recognize_speech(
                    request.engine, transcriber, request.audio
                )
            )
        count_answer(recognition.answer)
        return pb.UnderstandResponse(
            answer=api_converters.answer_to_proto(recognition.answer),
            alternatives=map(converters.reading_to_proto, recognition.readings[1:]),
        )

    def PlanCommand(
        self, request: pb.PlanCommandRequest, context: grpc.ServicerContext
    ) -> pb.PlanCommandResponse:
        plan = self._create_dialogue(request).handle_command(request.audio, request.scene)
        count_answer(plan.answer)
        return api_converters.plan_to_proto(plan)

    def Reply(self, request: pb.ReplyRequest, context: grpc.ServicerContext) -> pb.ReplyResponse:
        if not request.WhichOneof("reply"):
            raise BadInputError("A reply needs audio, or yes or no.")
        reply = request.audio if request.HasField("audio") else request.yes
        result = self._create_dialogue(request).handle_reply(
            request.question, reply, learn=not request.without_learning
        )
        return pb.ReplyResponse(
            plan=api_converters.plan_to_proto(result.plan), episode=result.episode_id or ""
        )

    def Describe(self, request: pb.DescribeRequest, context: grpc.ServicerContext) -> pb.DescribeResponse:
        learner_context = self._open_learner(request.learner)
        description = describe_scene(learner_context, request.sight)
        reading, speech = description.answer.reading, None
        if reading and not reading.open_roles:
            voice = api_converters.voice_from_proto(request.voice)
            speech = synthesize_speech(learner_context, reading.meaning, voice, with_audio=request.aloud)
        return pb.DescribeResponse(
            answer=api_converters.answer_to_proto(description.answer),
            objects=api_converters.role_detections_to_proto(description.objects),
            frame=converters.frame_name_to_proto(description.frame),
            scene=map(api_converters.detection_to_proto, description.detections),
            speech=api_converters.speech_to_proto(speech),
        )

    def See(self, request: pb.SeeRequest, context: grpc.ServicerContext) -> pb.SeeResponse:
        learner_context = self._open_learner(request.learner)
        segmented = learner_context.perception.detect_objects(
            request.sight, with_embeddings=APPEARANCE_MODEL in learner_context.learner.models
        )
        return pb.SeeResponse(
            objects=map(
                api_converters.detection_to_proto, name_objects(learner_context, segmented.scene).values()
            ),
            frame=converters.frame_name_to_proto(segmented.scene.frame),
            mask_png=encode_png(segmented.track_id_image),
        )

    def TrackRecording(
        self, request: pb.TrackRecordingRequest, context: grpc.ServicerContext
    ) -> pb.TrackRecordingResponse:
        if request.without_names:
            learner_context = LearnerContext(LearnerState(name=request.learner), self._resources)
        else:
            learner_context = self._open_learner(request.learner)
        report = track_recording(learner_context, request.sight, with_contours=request.with_contours)
        return pb.TrackRecordingResponse(
            objects=map(api_converters.detection_to_proto, report.detections),
            scene=converters.scene_to_proto(report.scene),
            warning=report.warning,
        )

    def Inspect(self, request: pb.InspectRequest, context: grpc.ServicerContext) -> pb.InspectResponse:
        learner_context = self._open_learner(request.learner)
        learner = learner_context.learner
        suggestion = suggest_demonstration(learner)
        response = pb.InspectResponse(
            episodes=learner.episode_count,
            concepts=map(proto_conversion.concept_to_proto, learner.concepts),
            settings=proto_conversion.settings_to_proto(_DEFAULT_SETTINGS.override(learner.settings)),
            suggestion=pb.Suggestion(meaning=suggestion.meaning, reason=suggestion.reason)
            if suggestion
            else None,
        )
        if request.with_media:
            for concept, message in zip(learner.concepts, response.concepts, strict=True):
                media = collect_concept_media(learner_context, concept)
                message.pictures.extend(media.thumbnails)
                message.clips.extend(media.word_clips)
        return response

    def ListEpisodes(
        self, request: pb.ListEpisodesRequest, context: grpc.ServicerContext
    ) -> pb.ListEpisodesResponse:
        learner = self._open_learner(request.learner).learner
        summaries = summarize_episodes(learner, self._resources.database.load_episodes(learner.name))
        return pb.ListEpisodesResponse(episodes=api_converters.episode_summaries_to_proto(summaries))

    def Rename(self, request: pb.RenameRequest, context: grpc.ServicerContext) -> pb.RenameResponse:
        learner = self._open_learner(request.learner).learner
        concept = rename_concept(
            self._resources.database,
            learner.name,
            label=request.concept,
            kind=request.kind,
            new_name=request.name,
        )
        return pb.RenameResponse(concept=proto_conversion.concept_to_proto(concept))

    def Forget(self, request: pb.ForgetRequest, context: grpc.ServicerContext) -> Iterator[pb.ForgetResponse]:
        learner_name = request.learner or defaults.LEARNER
        build_edit = partial(build_removal, targets=request.targets, kind=request.kind)

        def run_forgetting(report_progress: ProgressCallback) -> pb.ForgetResponse:
            result = forget_episodes(
                self._resources, learner_name, build_edit, report_progress, dry_run=request.dry_run
            )
            return pb.ForgetResponse(
                forgotten=api_converters.episode_summaries_to_proto(result.removed),
                episodes=result.remaining_count,
            )

        return stream_atomic_job(run_forgetting, pb.ForgetResponse, context)

    def Prepare(
        self, request: pb.PrepareRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.PrepareResponse]:
        def run_preparation(report_progress: ProgressCallback) -> pb.PrepareResponse:
            learner_context = self._open_learner(request.learner)
            transcriber = _create_transcriber(learner_context, request.typewriter, report_progress)
            translator = TextTranslator(learner_context, report_progress)
            if request.direction:
                translator.load_text_model(
                    request.engine, api_converters.direction_from_proto(request.direction)
                )
            elif request.engine:
                translator.load_transcript_model(request.engine, transcriber)
            else:
                transcriber.load_unit_model()
            return pb.PrepareResponse()

        return stream_atomic_job(run_preparation, pb.PrepareResponse, context)

    def Transcribe(
        self, request: pb.TranscribeRequest, context: grpc.ServicerContext
    ) -> pb.TranscribeResponse:
        transcriber = _create_transcriber(self._open_learner(request.learner), request.typewriter)
        syllables = retry_once_if_unreachable(lambda: transcriber.transcribe_audio(request.audio))
        return pb.TranscribeResponse(
            syllables=proto_conversion.syllables_to_proto(syllables), backend=transcriber.options.backend
        )

    def TranscribeLive(
        self, request_iterator: Iterator[pb.TranscribeLiveRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.TranscribeLiveResponse]:
        header, requests = converters.peek_first(request_iterator)
        transcriber = _create_transcriber(self._open_learner(header.learner), header.typewriter)
        chunks = (converters.decode_samples(request.samples) for request in requests)
        for phrase in transcriber.transcribe_live(chunks, header.rate_hz):
            yield pb.TranscribeLiveResponse(
                syllables=proto_conversion.syllables_to_proto(phrase), backend=transcriber.options.backend
            )

    def Translate(self, request: pb.TranslateRequest, context: grpc.ServicerContext) -> pb.TranslateResponse:
        translations = TextTranslator(self._open_learner(request.learner)).translate_lines(
            request.engine,
            api_converters.direction_from_proto(request.direction),
            request.lines,
            nbest=request.nbest,
            first_line_number=request.lines_before + 1,
        )
        return pb.TranslateResponse(translations=map(api_converters.translation_to_proto, translations))

    def ExportTables(
        self, request: pb.ExportTablesRequest, context: grpc.ServicerContext
    ) -> pb.ExportTablesResponse:
        translator = TextTranslator(self._open_learner(request.learner))
        direction = api_converters.direction_from_proto(request.direction)
        return pb.ExportTablesResponse(files=translator.export_tables(request.engine, direction))

    def SegmentSpeech(
        self, request: pb.SegmentSpeechRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.SegmentSpeechResponse]:
        learner_context = self._open_learner(request.learner)
        options = api_converters.segmentation_options_from_proto(request.segmenting)
        listener = (
            api_converters.listener_options_from_proto(request.listener)
            if request.HasField("listener")
            else None
        )

        def run_segmentation(report_progress: ProgressCallback) -> pb.SegmentSpeechResponse:
            result = segment_speech(learner_context, request.recordings, options, listener, report_progress)
            return pb.SegmentSpeechResponse(
                segments=map(proto_conversion.segment_to_proto, result.segments),
                durations_s=result.durations_s,
                heard=result.commands,
                encoder=result.encoder,
            )

        return stream_atomic_job(run_segmentation, pb.SegmentSpeechResponse, context)

    def Babble(self, request: pb.BabbleRequest, context: grpc.ServicerContext) -> Iterator[pb.BabbleResponse]:
        learner_context = self._open_learner(request.learner)

        def run_babbling(send: Callable[[pb.BabbleResponse], None]) -> pb.BabbleResponse:
            def send_rollout(rollout: Rollout, commands: Sequence[str]) -> None:
                send(pb.BabbleResponse(attempt=api_converters.rollout_to_proto(rollout), heard=commands))

            train_agent(
                learner_context,
                api_converters.agent_job_from_proto(request),
                report_progress=create_progress_sender(send, pb.BabbleResponse),
                on_warning=lambda warning: send(pb.BabbleResponse(warning=warning)),
                on_rollout=send_rollout,
            )
            return pb.BabbleResponse()

        # Not retried: each rollout is stored, so a second attempt would run more than were requested.
        return stream_job(run_babbling, context)

    def _create_dialogue(self, request: pb.PlanCommandRequest | pb.ReplyRequest) -> Dialogue:
        voice = api_converters.voice_from_proto(request.voice)
        return Dialogue(self._open_learner(request.learner), self._trainer, voice)


def _create_transcriber(
    context: LearnerContext, options: Typewriter, report_progress: ProgressCallback = ignore_progress
) -> Transcriber:
    return Transcriber(context, api_converters.transcriber_options_from_proto(options), report_progress)
