"""Audio to timed syllables."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import soxr

from showsay.arrays import Floats
from showsay.config.limits import MAX_TRANSCRIBED_S
from showsay.errors import BadInputError
from showsay.formats.media.audio import RATE_HZ
from showsay.v1.episode_pb2 import Audio
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.learner_state import SPEECH_MODEL, ModelBlob
from showsay_ptmove.domain.progress import ProgressCallback, ignore_progress
from showsay_ptmove.domain.speech import Syllable, TranscriberOptions
from showsay_ptmove.perception import compute_transcript_key_prefix
from showsay_ptmove.storage import records
from showsay_ptmove.workers.speech import split_into_chunks

_UNITS_BACKEND = "units"
_UNIT_MODEL_NAME = "units"
_MIN_RATE_HZ = 4000
_MAX_RATE_HZ = 384_000


class Transcriber:
    """A learner's phonetic typewriter.

    The default backend is the learner's own units if it has speech and `options` name neither a language nor
    a model, and otherwise Whisper.
    """

    def __init__(
        self,
        context: LearnerContext,
        options: TranscriberOptions,
        report_progress: ProgressCallback = ignore_progress,
    ) -> None:
        self._context = context
        self._report_progress = report_progress
        prefers_units = SPEECH_MODEL in context.learner.models and not (options.language or options.model)
        default_backend = _UNITS_BACKEND if prefers_units else "whisper"
        self.options = replace(options, backend=options.backend or default_backend)

    @property
    def uses_units(self) -> bool:
        """Whether the output is discovered units, which match no written text."""
        return self.options.backend == _UNITS_BACKEND

    def load_unit_model(self) -> ModelBlob | None:
        """Return the unit model, which is trained on first use, or None if the backend needs none."""
        if not self.uses_units:
            return None
        context = self._context
        return context.database.get_or_build_lazy_model(context.learner, _UNIT_MODEL_NAME, self._train_units)

    def transcribe_audio(self, audio: Audio) -> list[Syllable]:
        """Return the syllables of `audio`, which may last up to `MAX_TRANSCRIBED_S`."""
        unit_model = self.load_unit_model()
        chunks = split_into_chunks(self._context.perception.decode_audio(audio, MAX_TRANSCRIBED_S))
        phrases = self._transcribe_chunks(chunks, unit_model, is_live=False)
        return [syllable for phrase in phrases for syllable in phrase]

    def load_transcript(self, audio: Audio) -> list[str]:
        """Return the tokens of `audio`. Those of a stored episode are cached, unless they are units."""
        if self.uses_units or not audio.file.sha256:  # units change whenever the learner is taught
            return [syllable.text for syllable in self.transcribe_audio(audio)]
        options_digest = compute_digest(self.options.backend, self.options.language, self.options.model)
        cached = self._context.resources.cache.get_or_compute(
            f"{compute_transcript_key_prefix(audio)}/{options_digest}",
            lambda: records.encode_syllables(self.transcribe_audio(audio)),
        )
        return [syllable.text for syllable in records.decode_syllables(cached)]

    def transcribe_live(self, chunks: Iterable[Floats], rate_hz: int) -> Iterator[list[Syllable]]:
        """Yield a phrase at each pause in `chunks`. An unsupported `rate_hz` raises `BadInputError`."""
        if not _MIN_RATE_HZ <= rate_hz <= _MAX_RATE_HZ:
            raise BadInputError(
                f"rate_hz is {rate_hz}, but must be from {_MIN_RATE_HZ:,} to {_MAX_RATE_HZ:,}."
            )

        def resample_chunks() -> Iterator[Floats]:
            resampler = soxr.ResampleStream(rate_hz, RATE_HZ, 1)
            for chunk in chunks:
                yield resampler.resample_chunk(np.array(chunk))
            yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)

        return self._transcribe_chunks(resample_chunks(), self.load_unit_model(), is_live=True)

    def _transcribe_chunks(
        self, chunks: Iterable[Floats], unit_model: ModelBlob | None, *, is_live: bool
    ) -> Iterator[list[Syllable]]:
        encoder = self._context.perception.speech_encoder
        return self._context.workers.speech.transcribe_stream(
            chunks, self.options, unit_model=unit_model, encoder=encoder, is_live=is_live
        )

    def _train_units(self) -> ModelBlob:
        learner = self._context.learner
        episodes = self._context.database.load_episodes(learner.name).values()
        utterances = [episode.audio for episode in episodes if episode.HasField("audio")]
        if not utterances:
            raise learner.build_untaught_error("units of speech", "audio")
        self._report_progress("Discovering units", 0)
        features = (self._context.perception.load_training_speech(audio).features for audio in utterances)
        return self._context.workers.speech.train_units(features, learner.settings.seed or 0)
