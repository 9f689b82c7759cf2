"""The gRPC servicer of the translator."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import grpc
import numpy as np

from showsay.domain.meaning import Beliefs, Event, Interpretation, Reading
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.rpc.model_cache import ModelCache
from showsay.rpc.progress_stream import stream_job
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.v1 import translator_pb2 as pb
from showsay.v1 import translator_pb2_grpc
from showsay.v1.common_pb2 import LabelAssignment, Stretch
from showsay_translator.grounded.decoding.utterance_decoder import decode_utterance
from showsay_translator.grounded.model import GroundedModel
from showsay_translator.grounded.training.incremental_update import can_update_model, update_model
from showsay_translator.grounded.training.pipeline import TrainingResult, train_grounded_model
from showsay_translator.grounded.training.pseudo_labels import build_fallback_label
from showsay_translator.grounded.training.utterance import Utterance
from showsay_translator.grounded.unit_selection import Clip, UnitSelector
from showsay_translator.semantics.episode_pairing import pair_intervals
from showsay_translator.semantics.grounding import ground_episode
from showsay_translator.semantics.motion_separation import separate_motions
from showsay_translator.semantics.reference_resolution import resolve_references
from showsay_translator.semantics.synonym_merging import merge_synonyms
from showsay_translator.text import engines


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, resources: ExitStack
) -> list[str]:
    """Add the servicer to `server`, and return the full names of the services added."""
    translator_pb2_grpc.add_TranslatorServiceServicer_to_server(TranslatorServicer(), server)
    return ["showsay.v1.TranslatorService"]


class TranslatorServicer(translator_pb2_grpc.TranslatorServiceServicer):
    def __init__(self) -> None:
        self._speech_models = ModelCache(GroundedModel.from_bytes)
        self._text_models = ModelCache(engines.load)

    def GroundEpisodes(
        self, request: pb.GroundEpisodesRequest, context: grpc.ServicerContext
    ) -> pb.GroundEpisodesResponse:
        return pb.GroundEpisodesResponse(episodes=map(_ground_evidence, request.episodes))

    def TrainSpeech(
        self, request_iterator: Iterator[pb.TrainSpeechRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.TrainSpeechResponse]:
        first_request, requests = converters.peek_first(request_iterator)
        base = (
            self._speech_models.get(first_request.base_model)
            if first_request.HasField("base_model")
            else None
        )
        utterances = list(map(_utterance_from_proto, requests))

        def run_training(send: Callable[[pb.TrainSpeechResponse], None]) -> pb.TrainSpeechResponse:
            if base and can_update_model(base, utterances):
                message = _training_result_to_proto(update_model(base, utterances, first_request.key_prefix))
            elif base:
                message = pb.SpeechTrainingResult()  # empty, so the caller falls back to full training
            elif any(utterance.is_trainable for utterance in utterances):
                result = train_grounded_model(
                    utterances,
                    first_request.seed,
                    on_progress=lambda fraction: send(pb.TrainSpeechResponse(progress=fraction)),
                    try_splits=first_request.propose_splits,
                )
                message = _training_result_to_proto(result)
            else:
                labels = [build_fallback_label(utterance, utterance.best_reading) for utterance in utterances]
                message = pb.SpeechTrainingResult(pseudo_labels=map(converters.reading_to_proto, labels))
            return pb.TrainSpeechResponse(result=message)

        return stream_job(run_training, context)

    def MergeSynonyms(
        self, request: pb.MergeSynonymsRequest, context: grpc.ServicerContext
    ) -> pb.MergeSynonymsResponse:
        return pb.MergeSynonymsResponse(
            labels=map(
                converters.reading_to_proto, merge_synonyms(list(map(_evidence_from_proto, request.episodes)))
            )
        )

    def SeparateMotions(
        self, request: pb.SeparateMotionsRequest, context: grpc.ServicerContext
    ) -> pb.SeparateMotionsResponse:
        model = self._speech_models.get(request.model)
        episodes_by_id = {
            episode.episode_id: episode for episode in request.episodes if episode.path_features
        }
        if len({len(episode.path_features) for episode in episodes_by_id.values()}) > 1:
            raise BadInputError("The episodes' path_features differ in length.")
        carriers = model.build_carrier_bank(episodes_by_id)
        episodes = [episodes_by_id[model.phrases[index].audio_key] for index in carriers.phrase_indices]
        groups = separate_motions(
            [episode.motion for episode in episodes],
            carriers,
            np.array([episode.path_features for episode in episodes]),
        )
        return pb.SeparateMotionsResponse(
            groups=[
                pb.MotionGroup(
                    episode_ids=[episodes[index].episode_id for index in group.indices],
                    motion=group.key,
                    distinct=group.is_distinct,
                )
                for group in groups
            ]
        )

    def PairIntervals(
        self, request: pb.PairIntervalsRequest, context: grpc.ServicerContext
    ) -> pb.PairIntervalsResponse:
        pairs = pair_intervals(
            converters.intervals_from_proto(request.utterances),
            converters.intervals_from_proto(request.movements),
        )
        return pb.PairIntervalsResponse(
            utterances=[request.utterances[utterance_index] for utterance_index, _ in pairs],
            movements=[request.movements[movement_index] for _, movement_index in pairs],
        )

    def SelectClips(
        self, request: pb.SelectClipsRequest, context: grpc.ServicerContext
    ) -> pb.SelectClipsResponse:
        model = self._speech_models.get(request.model)
        meaning = {
            role: name for role, name in sorted(request.meaning.items()) if role not in model.unspoken_roles
        }
        return pb.SelectClipsResponse(
            clips=map(_clip_to_proto, UnitSelector(model.phrase_inventory).select_clips(meaning))
        )

    def ListWordClips(
        self, request: pb.ListWordClipsRequest, context: grpc.ServicerContext
    ) -> pb.ListWordClipsResponse:
        selector = UnitSelector(self._speech_models.get(request.model).phrase_inventory)
        clips = selector.list_concept_clips(request.role, request.concept)
        return pb.ListWordClipsResponse(clips=map(_clip_to_proto, clips[: request.max_count]))

    def ListAlignedUtterances(
        self, request: pb.ListAlignedUtterancesRequest, context: grpc.ServicerContext
    ) -> pb.ListAlignedUtterancesResponse:
        model = self._speech_models.get(request.model)
        selector = UnitSelector(model.phrase_inventory)
        return pb.ListAlignedUtterancesResponse(
            utterances=[
                pb.AlignedUtterance(
                    words=map(_clip_to_proto, selector.list_word_clips(phrase)), is_outlier=phrase.is_outlier
                )
                for phrase in model.phrases
            ]
        )

    def AlignWords(
        self, request: pb.AlignWordsRequest, context: grpc.ServicerContext
    ) -> pb.AlignWordsResponse:
        words = decode_utterance(
            self._speech_models.get(request.model), SpeechFeatures.from_bytes(request.features)
        ).words
        clips = (Clip("", word.start_s, word.end_s, word.role, word.concept) for word in words)
        return pb.AlignWordsResponse(words=map(_clip_to_proto, clips))

    def RecognizeSpeech(
        self, request: pb.RecognizeSpeechRequest, context: grpc.ServicerContext
    ) -> pb.RecognizeSpeechResponse:
        decoded = decode_utterance(
            self._speech_models.get(request.model), SpeechFeatures.from_bytes(request.features)
        )
        return pb.RecognizeSpeechResponse(
            readings=map(converters.reading_to_proto, decoded.readings),
            has_untaught_speech=decoded.has_untaught_speech,
        )

    def ResolveCommand(
        self, request: pb.ResolveCommandRequest, context: grpc.ServicerContext
    ) -> pb.ResolveCommandResponse:
        readings = list(map(converters.reading_from_proto, request.readings))
        rejected = [
            Interpretation(
                converters.reading_from_proto(message.reading),
                message.trajector_id,
                message.landmark_id or None,
            )
            for message in request.rejected
        ]
        result = resolve_references(
            readings, converters.beliefs_from_proto(request.beliefs), request.has_landmark, rejected
        )
        interpretation = (
            converters.interpretation_to_proto(result.interpretation) if result.interpretation else None
        )
        return pb.ResolveCommandResponse(interpretation=interpretation, reason=result.reason)

    def TrainText(
        self, request: pb.TrainTextRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.TrainTextResponse]:
        if len(request.sources) != len(request.targets):
            raise BadInputError(
                f"Got {len(request.sources)} sources and {len(request.targets)} targets. "
                "Give one target for each source."
            )
        pairs = [
            (list(source.tokens), list(target.tokens))
            for source, target in zip(request.sources, request.targets, strict=True)
        ]

        def run_training(send: Callable[[pb.TrainTextResponse], None]) -> pb.TrainTextResponse:
            model = engines.train(
                request.engine,
                pairs,
                request.seed,
                lambda fraction: send(pb.TrainTextResponse(progress=fraction)),
            )
            return pb.TrainTextResponse(model=model.to_bytes())

        return stream_job(run_training, context)

    def TranslateText(
        self, request: pb.TranslateTextRequest, context: grpc.ServicerContext
    ) -> pb.TranslateTextResponse:
        sentences = [list(sentence.tokens) for sentence in request.sentences]
        nbest_lists = self._text_models.get(request.model).translate(sentences, request.nbest or 1)
        return pb.TranslateTextResponse(
            translations=[
                pb.Translation(hypotheses=map(_hypothesis_to_proto, hypotheses)) for hypotheses in nbest_lists
            ]
        )

    def ExportTextTables(
        self, request: pb.ExportTextTablesRequest, context: grpc.ServicerContext
    ) -> pb.ExportTextTablesResponse:
        return pb.ExportTextTablesResponse(files=self._text_models.get(request.model).export())


def _utterance_from_proto(request: pb.TrainSpeechRequest) -> Utterance:
    if not request.readings:
        raise BadInputError(f"The episode {request.episode_id!r} has no readings. Give at least one.")
    features = (
        SpeechFeatures.from_bytes(request.features) if request.features else SpeechFeatures.create_empty()
    )
    return Utterance(
        features,
        list(map(converters.reading_from_proto, request.readings)),
        request.episode_id,
        frozenset(request.fixed_roles),
    )


def _training_result_to_proto(result: TrainingResult) -> pb.SpeechTrainingResult:
    return pb.SpeechTrainingResult(
        model=result.model.to_bytes(),
        pseudo_labels=map(converters.reading_to_proto, result.pseudo_labels),
        words=[
            pb.LearnedWord(
                role=statistics.role,
                concept=statistics.concept,
                word_count=statistics.word_count,
                token_count=statistics.token_count,
                confidence=statistics.reliability,
            )
            for statistics in result.model.iter_concept_statistics()
        ],
    )


def _clip_to_proto(clip: Clip) -> pb.Clip:
    interval = Stretch(start_s=clip.start_s, end_s=clip.end_s)
    return pb.Clip(episode_id=clip.audio_key, interval=interval, role=clip.role, concept=clip.concept)


def _hypothesis_to_proto(hypothesis: engines.Hypothesis) -> pb.Hypothesis:
    return pb.Hypothesis(tokens=hypothesis.tokens, score=hypothesis.score, probability=hypothesis.probability)


def _evidence_from_proto(evidence: pb.Evidence) -> tuple[Reading, list[Event], Beliefs]:
    events = list(map(converters.event_from_proto, evidence.events))
    return (
        converters.reading_from_proto(evidence.labels),
        events,
        converters.beliefs_from_proto(evidence.beliefs),
    )


def _ground_evidence(evidence: pb.Evidence) -> pb.Grounding:
    result = ground_episode(*_evidence_from_proto(evidence))
    return pb.Grounding(
        interpretations=map(converters.interpretation_to_proto, result.interpretations),
        readings=map(converters.reading_to_proto, result.readings),
        events=map(converters.event_to_proto, result.events),
        label_assignments=[
            LabelAssignment(label=label, track_probabilities=probabilities)
            for label, probabilities in result.label_assignments.items()
        ],
    )
