"""The stored encoding of each domain type. These are format 1: change them only with a migration."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from showsay.rpc import converters
from showsay.scene import Scene
from showsay.v1 import common_pb2, ptmove_pb2, review_pb2, segmenter_pb2, speech_pb2, typewriter_pb2
from showsay_ptmove import proto_conversion
from showsay_ptmove.domain.answers import PendingQuestion
from showsay_ptmove.domain.assessment import Assessment
from showsay_ptmove.domain.concept_registry import ConceptEntry, ConceptRegistry, EpisodeAnnotation
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.learner_state import Concept
from showsay_ptmove.domain.speech import EncodedSpeech, Syllable
from showsay_ptmove.domain.word_discovery import ListenerOptions, Segment, SegmentationOptions

# JSON key to attribute, in stored order.
_REGISTRY_FIELDS = {
    "entries": "entries",
    "episodes": "annotations",
    "issued": "last_id_numbers",
    "unsettled": "incremental_count",
}
_ENTRY_FIELDS = {
    "kind": "kind",
    "id": "id",
    "name": "name",
    "labels": "aliases",
    "discovered": "is_discovered",
    "key": "key",
    "label_aliases": "label_aliases",
}
_OPTIONAL_KEYS = {"label_aliases"}  # omitted when empty
_ANNOTATION_FIELDS = {
    "meaning": "meaning",
    "tracks": "track_ids",
    "doubts": "warnings",
    "probability": "probability",
}
_FIELDS_BY_TYPE: dict[type, dict[str, str]] = {
    ConceptRegistry: _REGISTRY_FIELDS,
    ConceptEntry: _ENTRY_FIELDS,
    EpisodeAnnotation: _ANNOTATION_FIELDS,
}


def encode_registry(registry: ConceptRegistry) -> str:
    """Return the JSON of the `ledger` column."""

    def to_json_object(value: object) -> dict[str, Any]:
        fields = {key: getattr(value, attribute) for key, attribute in _FIELDS_BY_TYPE[type(value)].items()}
        return {key: field for key, field in fields.items() if field or key not in _OPTIONAL_KEYS}

    return json.dumps(registry, default=to_json_object)


def decode_registry(text: str) -> ConceptRegistry:
    """Parse the JSON of the `ledger` column. An unknown key raises `KeyError`."""
    stored = json.loads(text)
    entries = [_from_json_object(ConceptEntry, entry) for entry in stored["entries"]]
    annotations = {
        episode_id: _from_json_object(EpisodeAnnotation, annotation)
        for episode_id, annotation in stored["episodes"].items()
    }
    return replace(_from_json_object(ConceptRegistry, stored), entries=entries, annotations=annotations)


def _from_json_object[Value](value_type: type[Value], stored: Mapping[str, Any]) -> Value:
    attributes = _FIELDS_BY_TYPE[value_type]
    return value_type(**{attributes[key]: value for key, value in stored.items()})


def encode_concepts(concepts: Iterable[Concept]) -> bytes:
    messages = map(proto_conversion.concept_to_proto, concepts)
    return ptmove_pb2.InspectResponse(concepts=messages).SerializeToString()


def decode_concepts(data: bytes) -> list[Concept]:
    messages = ptmove_pb2.InspectResponse.FromString(data).concepts
    return [proto_conversion.concept_from_proto(message) for message in messages]


def encode_segments(segments: Iterable[Segment]) -> bytes:
    messages = map(proto_conversion.segment_to_proto, segments)
    return segmenter_pb2.DiscoverWordsResponse(segments=messages).SerializeToString()


def decode_segments(data: bytes) -> list[Segment]:
    messages = segmenter_pb2.DiscoverWordsResponse.FromString(data).segments
    return [proto_conversion.segment_from_proto(message) for message in messages]


def encode_scene(scene: Scene) -> bytes:
    return converters.scene_to_proto(scene).SerializeToString()


def decode_scene(data: bytes) -> Scene:
    return converters.scene_from_proto(common_pb2.Scene.FromString(data))


def encode_speech(speech: EncodedSpeech) -> bytes:
    message = speech_pb2.EncodeSpeechResponse(features=speech.features, is_silent=speech.is_silent)
    return message.SerializeToString()


def decode_speech(data: bytes) -> EncodedSpeech:
    message = speech_pb2.EncodeSpeechResponse.FromString(data)
    return EncodedSpeech(message.features, message.is_silent)


def encode_syllables(syllables: Iterable[Syllable]) -> bytes:
    messages = proto_conversion.syllables_to_proto(syllables)
    return typewriter_pb2.TranscribeStreamResponse(syllables=messages).SerializeToString()


def decode_syllables(data: bytes) -> list[Syllable]:
    messages = typewriter_pb2.TranscribeStreamResponse.FromString(data).syllables
    return proto_conversion.syllables_from_proto(messages)


def encode_assessment(assessment: Assessment) -> bytes:
    return proto_conversion.assessment_to_proto(assessment).SerializeToString()


def decode_assessment(data: bytes) -> Assessment:
    return proto_conversion.assessment_from_proto(review_pb2.Assessment.FromString(data))


def encode_question(question: PendingQuestion) -> bytes:
    message = ptmove_pb2.Question(
        learner=question.learner_name,
        asked_s=question.asked_at_s,
        command=question.command,
        scene=converters.scene_to_proto(question.scene),
        asked=converters.interpretation_to_proto(question.proposed),
        rejected=map(converters.interpretation_to_proto, question.rejected),
    )
    return message.SerializeToString()


def decode_question(data: bytes) -> PendingQuestion:
    message = ptmove_pb2.Question.FromString(data)
    return PendingQuestion(
        learner_name=message.learner,
        asked_at_s=message.asked_s,
        command=message.command,
        scene=converters.scene_from_proto(message.scene),
        proposed=converters.interpretation_from_proto(message.asked),
        rejected=[converters.interpretation_from_proto(rejected) for rejected in message.rejected],
    )


def encode_listener_options(options: ListenerOptions) -> str:
    """Return `options` as the hexadecimal text that ids and cache keys are computed from."""
    return proto_conversion.listener_options_to_proto(options).SerializeToString().hex()


def compute_agent_id(
    *,
    recording_digests: Sequence[str],
    segmentation: SegmentationOptions,
    listener: ListenerOptions,
    segments: Sequence[Segment],
    agent: str,
    seed: int,
) -> str:
    """Return the id under which an agent with these inputs is stored and resumed."""
    encoded_options = [
        proto_conversion.segmentation_options_to_proto(segmentation).SerializeToString().hex(),
        encode_listener_options(listener),
        *(proto_conversion.segment_to_proto(segment).SerializeToString().hex() for segment in segments),
    ]
    return compute_digest(recording_digests, encoded_options, agent, seed)
