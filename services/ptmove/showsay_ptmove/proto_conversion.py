"""Conversion of the messages that more than one of the API, the store and the workers use."""

from collections.abc import Iterable

from showsay.domain.time_span import Span
from showsay.v1 import (
    common_pb2,
    episode_pb2,
    ptmove_pb2,
    review_pb2,
    segmenter_pb2,
    speech_pb2,
    typewriter_pb2,
)
from showsay_ptmove.domain.assessment import Assessment, Confusion, CurvePoint
from showsay_ptmove.domain.learner_state import Concept, LearnerSettings
from showsay_ptmove.domain.speech import Syllable
from showsay_ptmove.domain.word_discovery import ListenerOptions, Segment, SegmentationOptions


def span_to_proto(span: Span) -> common_pb2.Stretch:
    return common_pb2.Stretch(start_s=span.start_s, end_s=span.end_s)


def span_from_proto(message: common_pb2.Stretch) -> Span:
    return Span(message.start_s, message.end_s)


def settings_to_proto(settings: LearnerSettings) -> episode_pb2.Settings:
    return episode_pb2.Settings(
        speech_encoder=settings.speech_encoder,
        image_encoder=settings.image_encoder,
        classifier=settings.classifier,
        seed=settings.seed,
    )


def settings_from_proto(message: episode_pb2.Settings) -> LearnerSettings:
    return LearnerSettings(
        speech_encoder=message.speech_encoder if message.HasField("speech_encoder") else None,
        image_encoder=message.image_encoder if message.HasField("image_encoder") else None,
        classifier=message.classifier if message.HasField("classifier") else None,
        seed=message.seed if message.HasField("seed") else None,
    )


def concept_to_proto(concept: Concept) -> ptmove_pb2.Concept:
    return ptmove_pb2.Concept(
        id=concept.id,
        name=concept.name,
        kind=concept.kind,
        roles=concept.roles,
        episodes=concept.episode_count,
        has_landmark=concept.has_landmark,
        coordinates=concept.coordinate_system,
        path_m=concept.mean_path_m,
        words=concept.word_count,
        heard=concept.token_count,
        known=concept.word_confidence,
        discovered=concept.is_discovered,
    )


def concept_from_proto(message: ptmove_pb2.Concept) -> Concept:
    return Concept(
        id=message.id,
        name=message.name,
        kind=message.kind,
        roles=tuple(message.roles),
        episode_count=message.episodes,
        has_landmark=message.has_landmark if message.HasField("has_landmark") else None,
        coordinate_system=message.coordinates,
        mean_path_m=tuple(message.path_m),
        word_count=message.words,
        token_count=message.heard,
        word_confidence=message.known,
        is_discovered=message.discovered,
    )


def syllables_to_proto(syllables: Iterable[Syllable]) -> list[typewriter_pb2.Syllable]:
    return [
        typewriter_pb2.Syllable(text=syllable.text, start_s=syllable.span.start_s, end_s=syllable.span.end_s)
        for syllable in syllables
    ]


def syllables_from_proto(messages: Iterable[typewriter_pb2.Syllable]) -> list[Syllable]:
    return [Syllable(message.text, Span(message.start_s, message.end_s)) for message in messages]


def segment_to_proto(segment: Segment) -> segmenter_pb2.Segment:
    return segmenter_pb2.Segment(
        recording=segment.recording_index,
        start_s=segment.start_s,
        end_s=segment.end_s,
        word=segment.word_id,
        distance=segment.centroid_distance,
    )


def segment_from_proto(message: segmenter_pb2.Segment) -> Segment:
    return Segment(
        recording_index=message.recording,
        start_s=message.start_s,
        end_s=message.end_s,
        word_id=message.word,
        centroid_distance=message.distance,
    )


def segmentation_options_to_proto(options: SegmentationOptions) -> segmenter_pb2.Segmenting:
    return segmenter_pb2.Segmenting(
        method=options.method, words=options.word_count, seed=options.seed, encoder=options.encoder
    )


def listener_options_to_proto(options: ListenerOptions) -> speech_pb2.Listener:
    return speech_pb2.Listener(
        commands=options.commands, backend=options.backend, language=options.language, model=options.model
    )


def assessment_to_proto(assessment: Assessment) -> review_pb2.Assessment:
    message = review_pb2.Assessment(held_out=assessment.held_out_count)
    for point in assessment.curve:
        message.curve.add(
            taught=point.training_count,
            right=point.correct_fraction,
            understood=point.accepted_fraction,
            wrong=point.false_accept_fraction,
        )
    for cell in assessment.confusions:
        message.confusions.add(kind=cell.kind, meant=cell.expected, heard=cell.predicted, times=cell.count)
    return message


def assessment_from_proto(message: review_pb2.Assessment) -> Assessment:
    curve = [
        CurvePoint(
            training_count=point.taught,
            correct_fraction=point.right,
            accepted_fraction=point.understood,
            false_accept_fraction=point.wrong,
        )
        for point in message.curve
    ]
    confusions = [
        Confusion(kind=cell.kind, expected=cell.meant, predicted=cell.heard, count=cell.times)
        for cell in message.confusions
    ]
    return Assessment(held_out_count=message.held_out, curve=curve, confusions=confusions)
