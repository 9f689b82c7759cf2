"""The gRPC servicers of the speech, typewriter and voice services."""

from collections.abc import Iterator
from contextlib import ExitStack
from io import BytesIO

import grpc

from showsay.arrays import Floats
from showsay.config.limits import MAX_UTTERANCE_S
from showsay.defaults import SPEECH_ENCODER, WHISPER
from showsay.domain.speech_features import SpeechFeatures
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.rpc import converters
from showsay.rpc.model_cache import ModelCache
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.utils.import_lock import IMPORT_LOCK
from showsay.v1 import speech_pb2 as pb
from showsay.v1 import speech_pb2_grpc, typewriter_pb2_grpc, voice_pb2, voice_pb2_grpc
from showsay.v1.typewriter_pb2 import (
    Syllable,
    TrainUnitsRequest,
    TrainUnitsResponse,
    TranscribeStreamRequest,
    TranscribeStreamResponse,
)
from showsay_speech.command_recognition.factory import load_command_recognizer
from showsay_speech.concatenative_synthesis import Excerpt, concatenate_excerpts
from showsay_speech.encoding.stream_encoder import encode_stream
from showsay_speech.encoding.utterance_encoder import load_utterance_encoder
from showsay_speech.endpoint_detection import detect_utterances
from showsay_speech.transcription.acoustic_units import AcousticUnitModel, train_acoustic_units
from showsay_speech.transcription.phrase_segmentation import transcribe_stream
from showsay_speech.transcription.syllable import Transcriber


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, resources: ExitStack
) -> list[str]:
    """Add the servicers to `server`, and return the full names of the services added."""
    speech_pb2_grpc.add_SpeechServiceServicer_to_server(SpeechServicer(), server)
    typewriter_pb2_grpc.add_TypewriterServiceServicer_to_server(TypewriterServicer(), server)
    voice_pb2_grpc.add_VoiceServiceServicer_to_server(VoiceServicer(), server)
    return ["showsay.v1.SpeechService", "showsay.v1.TypewriterService", "showsay.v1.VoiceService"]


def prepare_models() -> None:
    """Load the default encoder, so that the first request does not wait for it."""
    load_utterance_encoder(SPEECH_ENCODER)


class SpeechServicer(speech_pb2_grpc.SpeechServiceServicer):
    def EncodeSpeech(
        self, request: pb.EncodeSpeechRequest, context: grpc.ServicerContext
    ) -> pb.EncodeSpeechResponse:
        samples = _decode_audio(request.audio)
        encoder = load_utterance_encoder(request.encoder or SPEECH_ENCODER)
        features = encoder.encode_utterance(samples, augment=request.augment)
        return pb.EncodeSpeechResponse(features=features.to_bytes(), is_silent=len(features.frames) == 0)

    def EncodeStream(
        self, request_iterator: Iterator[pb.EncodeStreamRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.EncodeStreamResponse]:
        first_request, requests = converters.peek_first(request_iterator)
        blocks = (converters.decode_samples(request.samples_16khz) for request in requests)
        for features in encode_stream(blocks, first_request.encoder or SPEECH_ENCODER):
            yield pb.EncodeStreamResponse(features=features.to_bytes())

    def RecognizeCommand(
        self, request: pb.RecognizeCommandRequest, context: grpc.ServicerContext
    ) -> pb.RecognizeCommandResponse:
        samples = _decode_audio(pb.AudioInput(samples_16khz=request.samples_16khz))
        options = request.listener
        recognizer = load_command_recognizer(
            tuple(options.commands), backend=options.backend, language=options.language, model=options.model
        )
        return pb.RecognizeCommandResponse(command_number=recognizer.recognize_command(samples))


def _decode_audio(audio: pb.AudioInput) -> Floats:
    if audio.HasField("file"):
        return read_audio(BytesIO(audio.file))
    samples = converters.decode_samples(audio.samples_16khz)
    if len(samples) > MAX_UTTERANCE_S * RATE_HZ:
        raise BadInputError(
            f"The samples last {len(samples) / RATE_HZ:.1f} s, longer than the {MAX_UTTERANCE_S} s limit."
        )
    return samples


class VoiceServicer(voice_pb2_grpc.VoiceServiceServicer):
    def FindUtterances(
        self, request_iterator: Iterator[voice_pb2.FindUtterancesRequest], context: grpc.ServicerContext
    ) -> voice_pb2.FindUtterancesResponse:
        intervals = detect_utterances(
            converters.decode_samples(request.samples_16khz) for request in request_iterator
        )
        return voice_pb2.FindUtterancesResponse(intervals=converters.intervals_to_proto(intervals))

    def ConcatenateClips(
        self, request: voice_pb2.ConcatenateClipsRequest, context: grpc.ServicerContext
    ) -> voice_pb2.ConcatenateClipsResponse:
        excerpts = [
            Excerpt(
                converters.decode_samples(excerpt.samples_16khz),
                excerpt.interval.start_s,
                excerpt.interval.end_s,
            )
            for excerpt in request.excerpts
        ]
        samples = concatenate_excerpts(excerpts, robot_voice=request.voice == voice_pb2.VOICE_ROBOT)
        return voice_pb2.ConcatenateClipsResponse(wav=encode_wav(samples, RATE_HZ))


class TypewriterServicer(typewriter_pb2_grpc.TypewriterServiceServicer):
    def __init__(self) -> None:
        self._unit_models = ModelCache(AcousticUnitModel.from_bytes)

    def TranscribeStream(
        self, request_iterator: Iterator[TranscribeStreamRequest], context: grpc.ServicerContext
    ) -> Iterator[TranscribeStreamResponse]:
        first_request, requests = converters.peek_first(request_iterator)
        blocks = (converters.decode_samples(request.samples_16khz) for request in requests)
        for phrase in transcribe_stream(
            blocks, self._load_transcriber(first_request), live=first_request.is_live
        ):
            yield TranscribeStreamResponse(
                syllables=[
                    Syllable(text=syllable.text, start_s=syllable.start_s, end_s=syllable.end_s)
                    for syllable in phrase
                ]
            )

    def TrainUnits(
        self, request_iterator: Iterator[TrainUnitsRequest], context: grpc.ServicerContext
    ) -> TrainUnitsResponse:
        first_request, requests = converters.peek_first(request_iterator)
        utterances = [SpeechFeatures.from_bytes(request.features) for request in requests]
        return TrainUnitsResponse(model=train_acoustic_units(utterances, first_request.seed).to_bytes())

    def _load_transcriber(self, request: TranscribeStreamRequest) -> Transcriber:
        options = request.typewriter
        match options.backend:
            case "units":
                unit_model = self._unit_models.get(request.unit_model)
                encoder = load_utterance_encoder(request.encoder or SPEECH_ENCODER)
                return lambda samples: unit_model.transcribe_features(encoder.encode_utterance(samples))
            case "whisper":
                with IMPORT_LOCK:
                    from showsay_speech.transcription.whisper import load_whisper

                return load_whisper(options.model or WHISPER).create_transcriber(options.language)
            case "vosk":
                with IMPORT_LOCK:
                    from showsay_speech.transcription.vosk import VoskTranscriber

                return VoskTranscriber(options.model, options.language)
        raise BadInputError(f'There is no back end "{options.backend}". Use units, whisper or vosk.')
