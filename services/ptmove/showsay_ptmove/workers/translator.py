"""The client of the translator worker."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import batched

from showsay.domain.meaning import Beliefs, Interpretation, Meaning, Reading
from showsay.domain.time_span import Span
from showsay.rpc import converters
from showsay.rpc.error_mapping import capture_request_errors
from showsay.rpc.progress_stream import iter_responses
from showsay.v1 import translator_pb2 as pb
from showsay.v1.common_pb2 import Model
from showsay.v1.translator_pb2_grpc import TranslatorServiceStub
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.domain.speech import AlignedUtterance, Clip, Hypothesis, RecognizedSpeech, SentencePair
from showsay_ptmove.domain.training_data import (
    Evidence,
    Grounding,
    LabelAssignment,
    LearnedWord,
    MotionEvidence,
    MotionGroup,
    SpeechExample,
    SpeechTrainingResult,
)
from showsay_ptmove.proto_conversion import span_from_proto, span_to_proto
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection, merge_header

_EPISODES_PER_MESSAGE = 200


@dataclass(frozen=True)
class Resolution:
    """The result of matching a command to a scene's objects."""

    interpretation: Interpretation | None  # None if the command cannot be executed in the scene
    reason: str  # why it cannot, or why it is in doubt


@dataclass(frozen=True)
class Demonstration:
    """An utterance and the movement that it describes, within a long recording."""

    utterance: Span
    movement: Span


class TranslatorClient:
    """Speech and text to meanings, and the inference that joins speech, scenes and labels."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._connection = WorkerConnection("translator", TranslatorServiceStub, resolve_address)

    def close(self) -> None:
        self._connection.close()

    def ground_episodes(self, evidence: Iterable[Evidence]) -> list[Grounding]:
        """Return each episode's distribution over meanings, given its `evidence`."""
        groundings: list[Grounding] = []
        for batch in batched(map(_evidence_to_proto, evidence), _EPISODES_PER_MESSAGE, strict=False):
            with self._connection.open_stub() as stub:
                response = stub.GroundEpisodes(pb.GroundEpisodesRequest(episodes=batch))
            groundings.extend(map(_grounding_from_proto, response.episodes))
        return groundings

    def merge_synonyms(self, evidence: Iterable[Evidence]) -> list[Reading]:
        """Return each episode's labels, with the concepts that perception cannot distinguish merged."""
        with self._connection.open_stub() as stub:
            response = stub.MergeSynonyms(pb.MergeSynonymsRequest(episodes=map(_evidence_to_proto, evidence)))
        return [converters.reading_from_proto(labels) for labels in response.labels]

    def separate_motions(self, evidence: Sequence[MotionEvidence], model: ModelBlob) -> list[MotionGroup]:
        """Regroup the episodes of `evidence`, on which the speech `model` was trained. Largest first."""
        episodes = [
            pb.MotionEvidence(episode_id=item.episode_id, motion=item.key, path_features=item.path_features)
            for item in evidence
        ]
        response = self._connection.call_with_model(
            model,
            lambda stub, sent: stub.SeparateMotions(pb.SeparateMotionsRequest(model=sent, episodes=episodes)),
        )
        return [
            MotionGroup(list(group.episode_ids), group.motion, group.distinct) for group in response.groups
        ]

    def pair_intervals(self, utterances: Sequence[Span], movements: Sequence[Span]) -> list[Demonstration]:
        """Match the `utterances` of a long recording to its `movements`, and drop those with no match."""
        request = pb.PairIntervalsRequest(
            utterances=map(span_to_proto, utterances), movements=map(span_to_proto, movements)
        )
        with self._connection.open_stub() as stub:
            response = stub.PairIntervals(request)
        return [
            Demonstration(span_from_proto(utterance), span_from_proto(movement))
            for utterance, movement in zip(response.utterances, response.movements, strict=True)
        ]

    def train_speech(
        self,
        generate_examples: Callable[[], Iterable[SpeechExample]],
        *,
        seed: int,
        base: ModelBlob | None,
        key_prefix: str,
        propose_splits: bool,
        on_progress: Callable[[float], None],
    ) -> SpeechTrainingResult:
        """Train a speech model, and infer each episode's pseudo-labels.

        Args:
            generate_examples: Called for each attempt, so that features are loaded only as they are sent.
            seed: Of the worker's random choices.
            base: A model to update, or None to train from scratch.
            key_prefix: With `base`, a new concept's key is this and a number.
            propose_splits: Whether each further word of a concept gets a concept of its own.
            on_progress: Takes the completed fraction. If it raises, the training is canceled.
        """

        def call_train_speech(sent_base: Model | None) -> pb.SpeechTrainingResult:
            header = pb.TrainSpeechRequest(
                seed=seed, propose_splits=propose_splits, base_model=sent_base, key_prefix=key_prefix
            )
            requests = merge_header(header, map(_example_to_proto, generate_examples()))
            with capture_request_errors(requests) as stream, self._connection.open_stub() as stub:
                for response in iter_responses(stub.TrainSpeech(stream)):
                    if response.HasField("progress"):
                        on_progress(response.progress)
            return response.result

        result = self._connection.retry_with_model(base, call_train_speech)
        return SpeechTrainingResult(
            model=ModelBlob.from_bytes(result.model) if result.model else None,
            pseudo_labels=[converters.reading_from_proto(labels) for labels in result.pseudo_labels],
            words=[
                LearnedWord(
                    word.role,
                    word.concept,
                    word_count=word.word_count,
                    token_count=word.token_count,
                    confidence=word.confidence,
                )
                for word in result.words
            ],
        )

    def recognize_speech(self, features: bytes, model: ModelBlob) -> RecognizedSpeech:
        """Return the readings of an utterance's `features`, most probable first, with concept keys."""
        response = self._connection.call_with_model(
            model,
            lambda stub, sent: stub.RecognizeSpeech(pb.RecognizeSpeechRequest(model=sent, features=features)),
        )
        readings = [converters.reading_from_proto(reading) for reading in response.readings]
        return RecognizedSpeech(readings, response.has_untaught_speech)

    def align_words(self, features: bytes, model: ModelBlob) -> list[Clip]:
        """Return the words of the best reading of an utterance's `features`, in spoken order."""
        response = self._connection.call_with_model(
            model, lambda stub, sent: stub.AlignWords(pb.AlignWordsRequest(model=sent, features=features))
        )
        return _clips_from_proto(response.words)

    def list_aligned_utterances(self, model: ModelBlob) -> list[AlignedUtterance]:
        """Return the words of each utterance that a speech `model` was trained on."""
        response = self._connection.call_with_model(
            model, lambda stub, sent: stub.ListAlignedUtterances(pb.ListAlignedUtterancesRequest(model=sent))
        )
        return [
            AlignedUtterance(_clips_from_proto(utterance.words), utterance.is_outlier)
            for utterance in response.utterances
        ]

    def select_clips(self, meaning: Meaning, model: ModelBlob) -> list[Clip]:
        """Return the clips that say `meaning`, which holds keys. It is empty if a concept has no word."""
        response = self._connection.call_with_model(
            model, lambda stub, sent: stub.SelectClips(pb.SelectClipsRequest(model=sent, meaning=meaning))
        )
        return _clips_from_proto(response.clips)

    def list_word_clips(self, role: str, concept_key: str, max_count: int, model: ModelBlob) -> list[Clip]:
        """Return up to `max_count` of the clearest clips of a concept's words."""

        def list_clips(stub: TranslatorServiceStub, sent: Model | None) -> pb.ListWordClipsResponse:
            return stub.ListWordClips(
                pb.ListWordClipsRequest(model=sent, role=role, concept=concept_key, max_count=max_count)
            )

        return _clips_from_proto(self._connection.call_with_model(model, list_clips).clips)

    def resolve_command(
        self,
        readings: Sequence[Reading],
        beliefs: Beliefs,
        has_landmark: Mapping[str, bool],
        rejected: Sequence[Interpretation],
    ) -> Resolution:
        """Choose the reading of a command that best fits a scene, and the tracks that it refers to.

        Args:
            readings: Those of the command.
            beliefs: Each track's distribution over names.
            has_landmark: Whether each executable motion takes a landmark, by name.
            rejected: Interpretations that the user has declined.
        """
        request = pb.ResolveCommandRequest(
            readings=map(converters.reading_to_proto, readings),
            beliefs=converters.beliefs_to_proto(beliefs),
            has_landmark=has_landmark,
            rejected=map(converters.interpretation_to_proto, rejected),
        )
        with self._connection.open_stub() as stub:
            response = stub.ResolveCommand(request)
        if not response.HasField("interpretation"):
            return Resolution(None, response.reason)
        return Resolution(converters.interpretation_from_proto(response.interpretation), response.reason)

    def train_text(
        self, engine: str, pairs: Iterable[SentencePair], seed: int, on_progress: Callable[[float], None]
    ) -> ModelBlob:
        """Train a text `engine` on `pairs`. If `on_progress` raises, the training is canceled."""
        request = pb.TrainTextRequest(engine=engine, seed=seed)
        for source, target in pairs:
            request.sources.add(tokens=source)
            request.targets.add(tokens=target)
        with (
            self._connection.open_stub() as stub,
            closing(iter_responses(stub.TrainText(request))) as responses,
        ):
            for response in responses:
                on_progress(1 if response.model else response.progress)
        return ModelBlob.from_bytes(response.model)

    def translate_text(
        self, sentences: Sequence[Sequence[str]], nbest: int, model: ModelBlob
    ) -> list[list[Hypothesis]]:
        """Return from 1 to `nbest` hypotheses for each of the tokenized `sentences`, best first."""

        def call_translate_text(stub: TranslatorServiceStub, sent: Model | None) -> pb.TranslateTextResponse:
            messages = [pb.Sentence(tokens=tokens) for tokens in sentences]
            return stub.TranslateText(pb.TranslateTextRequest(model=sent, sentences=messages, nbest=nbest))

        response = self._connection.call_with_model(model, call_translate_text)
        return [
            [
                Hypothesis(list(hypothesis.tokens), hypothesis.score, hypothesis.probability)
                for hypothesis in translation.hypotheses
            ]
            for translation in response.translations
        ]

    def export_tables(self, model: ModelBlob) -> dict[str, str]:
        """Return the tables of a text `model` in Moses's formats, as file name to content."""
        response = self._connection.call_with_model(
            model, lambda stub, sent: stub.ExportTextTables(pb.ExportTextTablesRequest(model=sent))
        )
        return dict(response.files)


def _evidence_to_proto(evidence: Evidence) -> pb.Evidence:
    return pb.Evidence(
        labels=converters.reading_to_proto(evidence.labels),
        events=map(converters.event_to_proto, evidence.events),
        beliefs=converters.beliefs_to_proto(evidence.beliefs),
    )


def _grounding_from_proto(message: pb.Grounding) -> Grounding:
    return Grounding(
        interpretations=list(map(converters.interpretation_from_proto, message.interpretations)),
        readings=list(map(converters.reading_from_proto, message.readings)),
        events=list(map(converters.event_from_proto, message.events)),
        label_assignments=[
            LabelAssignment(assignment.label, list(assignment.track_probabilities))
            for assignment in message.label_assignments
        ],
    )


def _example_to_proto(example: SpeechExample) -> pb.TrainSpeechRequest:
    return pb.TrainSpeechRequest(
        features=example.features,
        readings=map(converters.reading_to_proto, example.readings),
        episode_id=example.episode_id,
        fixed_roles=sorted(example.fixed_roles),
    )


def _clips_from_proto(messages: Iterable[pb.Clip]) -> list[Clip]:
    return [
        Clip(clip.episode_id, span_from_proto(clip.interval), clip.role, clip.concept) for clip in messages
    ]
