"""The client of the speech worker, which serves SpeechService, TypewriterService and VoiceService."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain

from showsay.arrays import Floats
from showsay.domain.time_span import Span
from showsay.formats.media.audio import RATE_HZ
from showsay.rpc import converters
from showsay.rpc.error_mapping import capture_request_errors
from showsay.rpc.progress_stream import iter_responses
from showsay.v1 import speech_pb2, typewriter_pb2, voice_pb2
from showsay.v1.speech_pb2_grpc import SpeechServiceStub
from showsay.v1.typewriter_pb2_grpc import TypewriterServiceStub
from showsay.v1.voice_pb2_grpc import VoiceServiceStub
from showsay_ptmove import proto_conversion
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.domain.speech import Clip, EncodedSpeech, Syllable, TranscriberOptions, Voice
from showsay_ptmove.domain.word_discovery import ListenerOptions
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection
from showsay_ptmove.workers.model_transfer import model_to_proto

CHUNK_S = 10  # of audio in one message
_UTTERANCE_SEARCH_CHUNK_S = 30


def split_into_chunks(samples: Floats, duration_s: int = CHUNK_S) -> list[Floats]:
    """Return views of `samples` that last `duration_s` each. The last may be shorter."""
    size = duration_s * RATE_HZ
    return [samples[start : start + size] for start in range(0, len(samples), size)]


class SpeechClient:
    """Audio to features, transcripts and commands, and clips to speech. Samples are mono, at 16 kHz."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._speech = WorkerConnection("speech", SpeechServiceStub, resolve_address)
        self._typewriter = WorkerConnection("speech", TypewriterServiceStub, resolve_address)
        self._voice = WorkerConnection("speech", VoiceServiceStub, resolve_address)

    def close(self) -> None:
        self._speech.close()
        self._typewriter.close()
        self._voice.close()

    def encode_utterance(self, audio: bytes | Floats, encoder: str, *, augment: bool) -> EncodedSpeech:
        """Return the features of one utterance.

        Args:
            audio: The content of a media file, or samples.
            encoder: The speech encoder; empty for the default.
            augment: Whether to add the augmented copies that training needs.
        """
        request = speech_pb2.EncodeSpeechRequest(encoder=encoder, augment=augment)
        if isinstance(audio, bytes):
            request.audio.file = audio
        else:
            request.audio.samples_16khz = converters.encode_samples(audio)
        with self._speech.open_stub() as stub:
            response = stub.EncodeSpeech(request)
        return EncodedSpeech(response.features, response.is_silent)

    def encode_stream(self, chunks: Iterable[Floats], encoder: str) -> Iterator[bytes]:
        """Yield the serialized features of consecutive intervals of a long recording."""
        requests = (
            speech_pb2.EncodeStreamRequest(samples_16khz=converters.encode_samples(chunk), encoder=encoder)
            for chunk in chunks
        )
        with capture_request_errors(requests) as stream, self._speech.open_stub() as stub:
            for response in iter_responses(stub.EncodeStream(stream)):
                yield response.features

    def recognize_command(self, samples: Floats, listener: ListenerOptions) -> int:
        """Return the number, from 1, of the command in `samples`, or 0. Empty samples validate `listener`."""
        request = speech_pb2.RecognizeCommandRequest(
            samples_16khz=converters.encode_samples(samples),
            listener=proto_conversion.listener_options_to_proto(listener),
        )
        with self._speech.open_stub() as stub:
            return stub.RecognizeCommand(request).command_number

    def transcribe_stream(
        self,
        chunks: Iterable[Floats],
        options: TranscriberOptions,
        *,
        unit_model: ModelBlob | None,
        encoder: str,
        is_live: bool,
    ) -> Iterator[list[Syllable]]:
        """Yield the syllables of each phrase.

        Args:
            chunks: Consecutive samples.
            options: The recognizer.
            unit_model: Required by the "units" backend.
            encoder: The speech encoder that `unit_model` was trained with.
            is_live: Whether to respond at every pause, without waiting for more context.
        """
        header = typewriter_pb2.TranscribeStreamRequest(
            typewriter=typewriter_pb2.Typewriter(
                backend=options.backend, language=options.language, model=options.model
            ),
            is_live=is_live,
            unit_model=model_to_proto(unit_model) if unit_model else None,
            encoder=encoder,
        )
        requests = (
            typewriter_pb2.TranscribeStreamRequest(samples_16khz=converters.encode_samples(chunk))
            for chunk in chunks
        )
        with (
            capture_request_errors(chain([header], requests)) as stream,
            self._typewriter.open_stub() as stub,
        ):
            for response in iter_responses(stub.TranscribeStream(stream)):
                yield proto_conversion.syllables_from_proto(response.syllables)

    def train_units(self, utterance_features: Iterable[bytes], seed: int) -> ModelBlob:
        """Return a model of the syllable-like units in augmented `utterance_features`."""
        requests = (
            typewriter_pb2.TrainUnitsRequest(features=features, seed=seed) for features in utterance_features
        )
        with capture_request_errors(requests) as stream, self._typewriter.open_stub() as stub:
            response = stub.TrainUnits(stream)
        return ModelBlob.from_bytes(response.model)

    def find_utterances(self, samples: Floats) -> list[Span]:
        """Return the intervals of speech in the `samples` of a long recording."""
        requests = (
            voice_pb2.FindUtterancesRequest(samples_16khz=converters.encode_samples(chunk))
            for chunk in split_into_chunks(samples, _UTTERANCE_SEARCH_CHUNK_S)
        )
        with self._voice.open_stub() as stub:
            response = stub.FindUtterances(requests)
        return [proto_conversion.span_from_proto(interval) for interval in response.intervals]

    def concatenate_clips(
        self, clips: Sequence[Clip], samples_by_episode: Mapping[str, Floats], voice: Voice
    ) -> bytes:
        """Return a WAV file of `clips`, which are cut from `samples_by_episode`, in `voice`."""
        request = voice_pb2.ConcatenateClipsRequest(
            voice=voice_pb2.VOICE_ROBOT if voice is Voice.ROBOT else voice_pb2.VOICE_UNSPECIFIED
        )
        for clip in clips:
            request.excerpts.add(
                samples_16khz=converters.encode_samples(samples_by_episode[clip.episode_id]),
                interval=proto_conversion.span_to_proto(clip.span),
            )
        with self._voice.open_stub() as stub:
            return stub.ConcatenateClips(request).wav
