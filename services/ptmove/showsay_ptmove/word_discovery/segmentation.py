"""Word discovery: the speech worker encodes the recordings, and the segmenter finds the words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from showsay.arrays import Floats
from showsay.config.word_discovery import SEGMENTATION_METHODS
from showsay.defaults import SPEECH_ENCODER
from showsay.errors import BadInputError, error_context
from showsay.formats.media.audio import RATE_HZ
from showsay.v1.episode_pb2 import File
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.learner_state import LearnerSettings
from showsay_ptmove.domain.progress import ProgressCallback, map_in_parallel
from showsay_ptmove.domain.word_discovery import ListenerOptions, Segment, SegmentationOptions
from showsay_ptmove.word_discovery.listener import Listener
from showsay_ptmove.word_discovery.recordings import RecordingSet
from showsay_ptmove.workers.clients import WorkerClients
from showsay_ptmove.workers.speech import split_into_chunks

_DEFAULT_METHOD = SEGMENTATION_METHODS[0]


@dataclass(frozen=True, kw_only=True)
class SegmentationResult:
    """The words that were discovered in a set of recordings."""

    segments: Sequence[Segment]
    durations_s: Sequence[float]  # of each recording
    commands: Sequence[str]  # for each segment; empty without a listener
    encoder: str


def segment_speech(
    context: LearnerContext,
    files: Sequence[File],
    options: SegmentationOptions,
    listener_options: ListenerOptions | None,
    report_progress: ProgressCallback,
) -> SegmentationResult:
    """Discover the words of audio `files`. With `listener_options`, also recognize each segment's command."""
    recordings = RecordingSet(files, context.resources.blobs)
    options = resolve_defaults(options, context.learner.settings)
    listener = Listener(recordings, listener_options, context.resources) if listener_options else None
    segments = discover_segments(recordings, options, context.workers, report_progress)
    commands = []
    if listener:
        commands = map_in_parallel(
            listener.recognize_command, segments, partial(report_progress, "Listening")
        )
    durations_s = [len(samples) / RATE_HZ for samples in recordings.waveforms]
    return SegmentationResult(
        segments=segments, durations_s=durations_s, commands=commands, encoder=options.encoder
    )


def resolve_defaults(options: SegmentationOptions, settings: LearnerSettings) -> SegmentationOptions:
    """Return `options` with an explicit method and encoder. An unknown method raises `BadInputError`."""
    method = options.method or _DEFAULT_METHOD
    if method not in SEGMENTATION_METHODS:
        raise BadInputError(f'There is no method "{method}". Choose from {", ".join(SEGMENTATION_METHODS)}.')
    default_encoder = (settings.speech_encoder or SPEECH_ENCODER) if method == _DEFAULT_METHOD else "mfcc"
    return replace(options, method=method, encoder=options.encoder or default_encoder)


def discover_segments(
    recordings: RecordingSet,
    options: SegmentationOptions,
    workers: WorkerClients,
    report_progress: ProgressCallback,
) -> list[Segment]:
    """Return the word segments of `recordings`. `options` are from `resolve_defaults`."""
    total_samples = sum(map(len, recordings.waveforms))
    sent_samples = 0

    def generate_chunks(samples: Floats) -> Iterator[Floats]:
        nonlocal sent_samples
        # An empty recording still needs one message, which names the encoder.
        for chunk in split_into_chunks(samples) or [samples]:
            sent_samples += len(chunk)
            yield chunk

    recording_features = []
    for samples in recordings.waveforms:
        feature_chunks = []
        for features in workers.speech.encode_stream(generate_chunks(samples), options.encoder):
            feature_chunks.append(features)
            report_progress("Encoding", sent_samples / total_samples)
        recording_features.append(feature_chunks)
    with error_context(recordings.files[0].name if len(recordings.files) == 1 else ""):
        on_progress = partial(report_progress, "Discovering words")
        return workers.segmenter.discover_words(recording_features, options, on_progress)
