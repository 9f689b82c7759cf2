"""The calls behind `segment` and `babble`."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from showsay.client.discovery_results import Attempt, Discovery
from showsay.client.file_upload import FileAttachments
from showsay.client.requests.inputs import (
    StrPath,
    Typewriter,
    build_audio_message,
    build_typewriter_message,
    resolve_model_name,
)
from showsay.config.word_discovery import MAX_BABBLED_EPISODES, MAX_RECORDINGS, MAX_STEP_LIMIT, MAX_WORD_TYPES
from showsay.errors import BadInputError
from showsay.formats.lesson.tables import get_natural_sort_key
from showsay.rpc.progress_stream import iter_responses, wait_for_result
from showsay.v1 import agent_pb2, segmenter_pb2
from showsay.v1 import ptmove_pb2 as pb
from showsay.v1.episode_pb2 import File
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub
from showsay.v1.speech_pb2 import Listener

type Recordings = StrPath | Sequence[StrPath] | NDArray[Any]
type ProgressCallback = Callable[[str, float], None] | None

_AUDIO_SUFFIXES = frozenset(
    {".wav", ".w64", ".flac", ".mp3", ".m4a", ".aac", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".caf", ".au"}
    | {".amr", ".wv", ".wma", ".sph", ".mp4", ".mov", ".mkv", ".webm", ".avi", ".mpg"}
)
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class AgentOptions:
    """Which agent to train, and for how long. See `Learner.babble`."""

    agent: str | None
    episodes: int
    step_limit: int
    restart: bool
    discovery: Discovery | None


@dataclass(frozen=True, eq=False)
class DiscoveryInput:
    """Recordings, how to segment them, and the listener. See `Learner.segment`."""

    audio: Recordings
    rate_hz: int | None
    words: int | None
    method: str | None
    encoder: StrPath | None
    seed: int
    commands: Sequence[str]
    listener: Typewriter | None

    def segment(self, learner: str, stub: PtmoveServiceStub, progress: ProgressCallback) -> Discovery:
        files, recordings = self._attach_recordings(attachments := FileAttachments())
        request = pb.SegmentSpeechRequest(
            learner=learner,
            recordings=recordings,
            segmenting=self._build_segmenting(),
            listener=self._build_listener() if self.commands else None,
        )
        return Discovery.from_proto(
            files, wait_for_result(stub.SegmentSpeech(attachments.attach_files(request, stub)), progress)
        )

    def babble(
        self,
        learner: str,
        stub: PtmoveServiceStub,
        agent_options: AgentOptions,
        progress: ProgressCallback,
        each_episode: Callable[[Attempt], None] | None,
    ) -> list[Attempt]:
        files, recordings = self._attach_recordings(attachments := FileAttachments())
        request = pb.BabbleRequest(
            learner=learner,
            recordings=recordings,
            segmenting=self._build_segmenting(),
            listener=self._build_listener(),
            practice=agent_pb2.Practice(
                agent=agent_options.agent or "",
                episodes=_require_in_range(
                    "number of episodes", agent_options.episodes, 1, MAX_BABBLED_EPISODES
                ),
                step_limit=_require_in_range("step limit", agent_options.step_limit, 1, MAX_STEP_LIMIT),
                seed=self.seed,
            ),
            segments=_build_segment_messages(agent_options.discovery, files)
            if agent_options.discovery
            else None,
            restart=agent_options.restart,
        )
        attempts = []
        for response in iter_responses(stub.Babble(attachments.attach_files(request, stub))):
            if response.HasField("attempt"):
                attempts.append(Attempt.from_proto(response))
                if each_episode:
                    each_episode(attempts[-1])
            elif response.warning:
                _logger.warning("warning: %s", response.warning)
            elif progress and response.HasField("progress"):
                progress(response.progress.stage, response.progress.done)
        return attempts

    def _attach_recordings(self, attachments: FileAttachments) -> tuple[list[str | None], list[File]]:
        if isinstance(self.audio, np.ndarray):
            message = build_audio_message(self.audio, self.rate_hz, attachments)
            assert message
            return [None], [message.file]
        sources = [self.audio] if isinstance(self.audio, str | PathLike) else self.audio
        files = list(dict.fromkeys(file for source in sources for file in _list_audio_files(source)))
        return [*files], [attachments.add_file(Path(file), file) for file in files]

    def _build_segmenting(self) -> segmenter_pb2.Segmenting:
        return segmenter_pb2.Segmenting(
            method=self.method or "",
            words=0
            if self.words is None
            else _require_in_range("number of words", self.words, 1, MAX_WORD_TYPES),
            seed=_require_in_range("seed", self.seed, 0, 2**32 - 1),
            encoder=resolve_model_name(self.encoder) or "",
        )

    def _build_listener(self) -> Listener:
        typewriter = build_typewriter_message(self.listener)
        commands = self.commands.split(",") if isinstance(self.commands, str) else self.commands
        return Listener(
            commands=[command.strip() for command in commands],
            backend=typewriter.backend,
            language=typewriter.language,
            model=typewriter.model,
        )


def _list_audio_files(source: StrPath) -> list[str]:
    """Return a file itself, or the recordings in a directory and its subdirectories."""
    if not Path(source).is_dir():
        return [fspath(source)]
    audio_paths = []
    for directory, subdirectories, names in os.walk(source):
        subdirectories[:] = sorted(name for name in subdirectories if name[0] != ".")
        paths = (Path(directory, name) for name in names if name[0] != ".")
        audio_paths += sorted(
            (path for path in paths if path.suffix.lower() in _AUDIO_SUFFIXES), key=get_natural_sort_key
        )
        if len(audio_paths) > MAX_RECORDINGS:
            raise BadInputError(
                f"{source} has {len(audio_paths):,} recordings, over the limit of {MAX_RECORDINGS:,}. Give"
                " fewer."
            )
    if not audio_paths:
        raise BadInputError(f"{source} is a directory with no recordings.")
    return list(map(str, audio_paths))


def _build_segment_messages(discovery: Discovery, files: list[str | None]) -> Iterator[segmenter_pb2.Segment]:
    if list(discovery.durations) != files or not discovery.segments:
        raise BadInputError("The discovery must have segments, and be of the same recordings.")
    recording_indices = {file: index for index, file in enumerate(files)}
    word_ids: dict[str, int] = {}
    for segment in discovery.segments:
        yield segmenter_pb2.Segment(
            recording=recording_indices[segment.file],
            start_s=segment.start,
            end_s=segment.end,
            word=word_ids.setdefault(segment.word, len(word_ids) + 1),
            distance=segment.distance,
        )


def _require_in_range(description: str, value: int, minimum: int, maximum: int) -> int:
    if not minimum <= value <= maximum:
        raise BadInputError(f"The {description} must be from {minimum} to {maximum:,}, but is {value}.")
    return value
