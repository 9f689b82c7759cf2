"""A learner's text engines. Each is trained on first use."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

from showsay.config.limits import MAX_TOKENS
from showsay.defaults import ENGINE, TEXT_ENGINES
from showsay.domain.meaning import Reading
from showsay.errors import BadInputError, error_context
from showsay.formats.text.conceptual_structure import format_structure, parse_structure
from showsay.formats.text.syllables import select_tokenizer
from showsay.v1.episode_pb2 import Audio, Episode
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Recognition
from showsay_ptmove.domain.learner_state import LearnerState, ModelBlob
from showsay_ptmove.domain.progress import ProgressCallback, ignore_progress, map_in_parallel
from showsay_ptmove.domain.speech import Direction, Hypothesis, SentencePair
from showsay_ptmove.inference.config import CONFIG
from showsay_ptmove.inference.transcription import Transcriber
from showsay_ptmove.storage.database import Database


@dataclass(frozen=True)
class _SpokenExample:
    episode: Episode
    structure: Sequence[str]


@dataclass(frozen=True)
class _Corpus:
    text_pairs: list[SentencePair]  # every episode's text and conceptual structure
    spoken_examples: list[_SpokenExample]
    text_only_pairs: list[SentencePair]  # of the episodes without audio, spelled as a transcript is
    tokenize: Callable[[str], list[str]]


@dataclass(frozen=True)
class TextTranslator:
    """Methods raise `BadInputError` for an unknown engine, and `UntaughtError` without training pairs."""

    context: LearnerContext
    report_progress: ProgressCallback = ignore_progress

    def translate_lines(
        self, engine: str, direction: Direction, lines: Sequence[str], *, nbest: int, first_line_number: int
    ) -> list[list[Hypothesis]]:
        """Return the hypotheses of each line, best first.

        Args:
            engine: One of `TEXT_ENGINES`.
            direction: Whether `lines` are text or conceptual structures.
            lines: Each of at most `MAX_TOKENS` tokens.
            nbest: The most hypotheses for one line.
            first_line_number: That of `lines[0]` in the caller's file, for error messages.
        """
        model = self.load_text_model(engine, direction)
        tokenize = self._corpus.tokenize if direction is Direction.TO_MEANING else str.split
        sentences = [tokenize(line) for line in lines]
        for line_number, tokens in enumerate(sentences, first_line_number):
            if len(tokens) > MAX_TOKENS:
                raise BadInputError(
                    f"line {line_number} has {len(tokens)} tokens, over the limit of {MAX_TOKENS}"
                )
        return self.context.workers.translator.translate_text(sentences, nbest, model)

    def recognize_speech(self, engine: str, transcriber: Transcriber, audio: Audio) -> Recognition:
        """Return the readings of `audio`, by translating its transcript with `engine`."""
        model = self.load_transcript_model(engine, transcriber)
        tokens = transcriber.load_transcript(audio)
        if not tokens:
            return Recognition([], "No speech was heard.")
        hypotheses: list[Hypothesis] = []
        if len(tokens) <= MAX_TOKENS:
            (hypotheses,) = self.context.workers.translator.translate_text(
                [tokens], CONFIG.text_reading_count, model
            )
        readings: dict[frozenset[tuple[str, str]], Reading] = {}
        for hypothesis in hypotheses:
            if meaning := parse_structure(hypothesis.tokens):
                key = frozenset(meaning.items())
                reading = readings.get(key, Reading(meaning, 0))
                readings[key] = replace(reading, probability=reading.probability + hypothesis.probability)
        return Recognition(list(readings.values()), "" if readings else "It translates to no meaning.")

    def export_tables(self, engine: str, direction: Direction) -> dict[str, str]:
        """Return the tables of `engine` in `direction`, as file name to content."""
        return self.context.workers.translator.export_tables(self.load_text_model(engine, direction))

    def load_text_model(self, engine: str, direction: Direction) -> ModelBlob:
        """Return `engine`, trained in `direction` on the episodes' written text."""

        def build_pairs() -> list[SentencePair]:
            if direction is Direction.TO_MEANING:
                return self._corpus.text_pairs
            return [(structure, text) for text, structure in self._corpus.text_pairs]

        return self._load_model(engine, direction.value, build_pairs, required_columns="text and meaning")

    def load_transcript_model(self, engine: str, transcriber: Transcriber) -> ModelBlob:
        """Return `engine`, trained on the output of `transcriber`, so that it learns that one's errors."""
        options = transcriber.options
        variant = json.dumps([options.backend, options.language, options.model])

        def transcribe_example(example: _SpokenExample) -> SentencePair:
            with error_context(example.episode.origin):
                return transcriber.load_transcript(example.episode.audio), example.structure

        def transcribe_corpus() -> ModelBlob:
            on_progress = partial(self.report_progress, "Typing the episodes")
            pairs = map_in_parallel(transcribe_example, self._corpus.spoken_examples, on_progress)
            return ModelBlob.from_bytes(json.dumps(pairs).encode())

        def build_pairs() -> list[SentencePair]:
            transcripts = self.context.database.get_or_build_lazy_model(
                self.context.learner, f"typed {variant}", transcribe_corpus
            )
            pairs: list[SentencePair] = json.loads(transcripts.content)
            return pairs if transcriber.uses_units else pairs + self._corpus.text_only_pairs

        return self._load_model(engine, variant, build_pairs, required_columns="audio and labels")

    def _load_model(
        self, engine: str, variant: str, build_pairs: Callable[[], list[SentencePair]], required_columns: str
    ) -> ModelBlob:
        if engine not in TEXT_ENGINES:
            problem = (
                f"{ENGINE} works only on audio" if engine == ENGINE else f'There is no engine "{engine}"'
            )
            raise BadInputError(f"{problem}. The text engines are {', '.join(TEXT_ENGINES)}.")
        learner = self.context.learner

        def train_model() -> ModelBlob:
            pairs = [
                (source, target)
                for source, target in build_pairs()
                if 0 < len(source) <= MAX_TOKENS and 0 < len(target) <= MAX_TOKENS
            ]
            if not pairs:
                raise learner.build_untaught_error("sentences to translate", required_columns)
            on_progress = partial(self.report_progress, f"Training {engine}")
            return self.context.workers.translator.train_text(
                engine, pairs, learner.settings.seed or 0, on_progress
            )

        return self.context.database.get_or_build_lazy_model(learner, f"{engine} {variant}", train_model)

    @property
    def _corpus(self) -> _Corpus:
        return _build_corpus(self.context.database, self.context.learner)


@lru_cache(maxsize=4)
def _build_corpus(database: Database, learner: LearnerState) -> _Corpus:
    episodes = database.load_episodes(learner.name, learner.registry.annotations)
    corpus = _Corpus([], [], [], select_tokenizer(episode.text for episode in episodes.values()))
    for episode_id, episode in episodes.items():
        meaning = learner.registry.get_episode_meaning(episode_id)
        tokens, structure = corpus.tokenize(episode.text), episode.meaning.split()
        corpus.text_pairs.append((tokens, structure or format_structure(meaning)))
        # Spoken commands are answered with the labels' concepts, even if a structure spells them otherwise.
        if meaning and parse_structure(structure) != meaning:
            structure = format_structure(meaning)
        if not episode.HasField("audio"):
            corpus.text_only_pairs.append(([token.lower() for token in tokens], structure))
        elif structure:
            corpus.spoken_examples.append(_SpokenExample(episode, structure))
    return corpus
