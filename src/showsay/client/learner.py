"""A learner's verbs, as calls to ptmove."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import batched, chain
from math import inf
from pathlib import Path
from typing import Any, Self

import grpc
from numpy.typing import NDArray

from showsay.client.answers import (
    Concept,
    Description,
    Forgotten,
    Knowledge,
    Plan,
    StoredEpisode,
    Taught,
    Tracking,
    Transcript,
    Translation,
    Understanding,
    View,
)
from showsay.client.discovery_results import Attempt, Discovery
from showsay.client.evaluation import Evaluation, evaluate_rows
from showsay.client.file_upload import FileAttachments
from showsay.client.maintenance import Archive, MaintenanceClient
from showsay.client.requests.inputs import (
    AudioInput,
    ImageInput,
    StrPath,
    Typewriter,
    VisualInput,
    VisualOptions,
    build_audio_message,
    build_typewriter_message,
    build_visual_message,
    build_voice_message,
    get_input_file,
    get_row_origin,
    load_lesson_rows,
    mix_to_mono,
    resolve_model_name,
)
from showsay.client.requests.lesson_rows import build_episode
from showsay.client.word_discovery import AgentOptions, DiscoveryInput, Recordings
from showsay.config.word_discovery import DEFAULT_EPISODE_COUNT, DEFAULT_STEP_LIMIT
from showsay.defaults import ENGINE
from showsay.errors import BadInputError, error_context
from showsay.formats.lesson.reader import Row, read_lesson
from showsay.rpc import converters
from showsay.rpc.error_mapping import capture_request_errors, translate_rpc_errors
from showsay.rpc.progress_stream import iter_responses, wait_for_result
from showsay.scene import Camera
from showsay.v1 import ptmove_pb2 as pb
from showsay.v1.episode_pb2 import Settings
from showsay.v1.ptmove_pb2_grpc import PtmoveServiceStub

_AUDIO_COLUMNS = "audio", "video"
_DIRECTIONS = {"meaning": pb.DIRECTION_TO_MEANING, "speech": pb.DIRECTION_TO_SPEECH}


class Learner:
    """One learner's verbs. It is safe to use from several threads.

    docs/client.md lists the forms of audio, images, recordings and tracks. Every verb may raise
    `BadInputError` for invalid input, `UntaughtError` if the learner lacks a model that it needs, and
    `UnreachableError`. A `progress` callback takes a stage's name and its completed fraction.
    """

    def __init__(self, name: str, channel: grpc.Channel, peer: str, resources: ExitStack) -> None:
        self._name, self._stub, self._peer = name, PtmoveServiceStub(channel), peer
        self._resources = resources
        self.connection = name, channel, peer  # for showsay.edge.live
        self.upkeep = MaintenanceClient(name, channel, peer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection, and stop any services that run in this process."""
        self._resources.close()

    def teach(
        self,
        lesson: StrPath | Sequence[Row],
        meanings: StrPath | None = None,
        *,
        encoder: StrPath | None = None,
        image_encoder: StrPath | None = None,
        classifier: str | None = None,
        seed: int | None = None,
        encoding: str | None = None,
        progress: Callable[[str, float], None] | None = None,
    ) -> Taught:
        """Add a lesson's episodes and train, atomically. A setting that is omitted keeps its value.

        Args:
            lesson: A lesson's directory, table or rows or, with `meanings`, a text file.
            meanings: A file of conceptual structures, parallel to `lesson`.
            encoder: The speech encoder: a hub name, a directory or "mfcc".
            image_encoder: A hub name or a directory.
            classifier: The object classifier.
            seed: From 0 to 2**32 - 1.
            encoding: The text encoding, if it is not UTF-8.
            progress: Called as training proceeds.
        """
        started_s = time.perf_counter()
        if seed is not None and not 0 <= seed < 2**32:
            raise BadInputError(f"seed is {seed}, but must be from 0 to {2**32 - 1}.")
        settings = Settings(
            speech_encoder=resolve_model_name(encoder),
            image_encoder=resolve_model_name(image_encoder),
            classifier=classifier,
            seed=seed,
        )
        request, attachments = pb.TeachRequest(learner=self._name, settings=settings), FileAttachments()
        for row in load_lesson_rows(lesson, meanings, encoding):
            with error_context(row.origin):
                request.episodes.append(build_episode(row, attachments))
        with translate_rpc_errors(self._peer):
            response = wait_for_result(
                self._stub.Teach(attachments.attach_files(request, self._stub, upload=True)), progress
            )
        taught = response.taught
        seconds = time.perf_counter() - started_s
        return Taught(
            taught.added, taught.updated, taught.episodes, seconds, list(taught.warnings), list(taught.ids)
        )

    def understand(
        self,
        audio: AudioInput,
        *,
        rate_hz: int | None = None,
        engine: str | None = None,
        typewriter: Typewriter | None = None,
    ) -> Understanding:
        """Return the meaning of an utterance.

        Args:
            audio: The utterance.
            rate_hz: Required if `audio` is an array.
            engine: A text engine, to translate the transcript instead of recognizing the audio directly.
            typewriter: Writes that transcript.
        """
        if engine not in {None, ENGINE}:
            self.prepare(engine, typewriter=typewriter)
        with self._open_request(audio) as attachments:
            request = pb.UnderstandRequest(
                learner=self._name,
                audio=build_audio_message(audio, rate_hz, attachments),
                engine=engine or "",
                typewriter=build_typewriter_message(typewriter),
            )
            return Understanding.from_proto(
                get_input_file(audio, _AUDIO_COLUMNS),
                self._stub.Understand(attachments.attach_files(request, self._stub)),
            )

    def transcribe(
        self, audio: AudioInput, *, rate_hz: int | None = None, typewriter: Typewriter | None = None
    ) -> Transcript:
        """Return the timed syllables of `audio`, by `typewriter`. An array needs `rate_hz`."""
        with self._open_request(audio) as attachments:
            request = pb.TranscribeRequest(
                learner=self._name,
                audio=build_audio_message(audio, rate_hz, attachments),
                typewriter=build_typewriter_message(typewriter),
            )
            return Transcript.from_proto(
                get_input_file(audio, _AUDIO_COLUMNS),
                self._stub.Transcribe(attachments.attach_files(request, self._stub)),
            )

    def transcribe_live(
        self, blocks: Iterable[NDArray[Any]], rate_hz: int, *, typewriter: Typewriter | None = None
    ) -> Iterator[Transcript]:
        """Transcribe `blocks` of samples at `rate_hz` as they arrive, and yield a phrase after each pause."""
        header = pb.TranscribeLiveRequest(
            learner=self._name, rate_hz=rate_hz, typewriter=build_typewriter_message(typewriter)
        )
        requests = (
            pb.TranscribeLiveRequest(samples=converters.encode_samples(mix_to_mono(block)))
            for block in blocks
        )
        with capture_request_errors(chain([header], requests)) as stream, translate_rpc_errors(self._peer):
            for response in iter_responses(self._stub.TranscribeLive(stream)):
                yield Transcript.from_proto(None, response)

    def translate(
        self, lines: Iterable[str] | str, *, engine: str, to: str, nbest: int = 1
    ) -> list[Translation]:
        """Return the translation of each line.

        Args:
            lines: Sentences or conceptual structures.
            engine: A text engine, which is trained on first use.
            to: "meaning" or "speech".
            nbest: The most hypotheses for one line.
        """
        return list(self.iter_translations([lines] if isinstance(lines, str) else lines, engine, to, nbest))

    def iter_translations(
        self, lines: Iterable[str], engine: str, to: str, nbest: int, batch: int = 200
    ) -> Iterator[Translation]:
        """Like `translate`, but yield the results whenever `batch` lines have been read."""
        self.prepare(engine, to=to)
        for batch_index, batch_lines in enumerate(batched(lines, batch, strict=False)):
            request = pb.TranslateRequest(
                learner=self._name,
                engine=engine,
                direction=_parse_direction(to),
                lines=batch_lines,
                nbest=nbest,
                lines_before=batch_index * batch,
            )
            with translate_rpc_errors(self._peer):
                translations = self._stub.Translate(request).translations
            yield from map(Translation.from_proto, batch_lines, translations, strict=True)

    def tables(self, *, engine: str, to: str) -> dict[str, str]:
        """Return the tables of `engine` in Moses's formats, or a network's learning curve, by file name."""
        self.prepare(engine, to=to)
        with translate_rpc_errors(self._peer):
            request = pb.ExportTablesRequest(
                learner=self._name, engine=engine, direction=_parse_direction(to)
            )
            return dict(sorted(self._stub.ExportTables(request).files.items()))

    def prepare(
        self,
        engine: str | None = None,
        *,
        to: str | None = None,
        typewriter: Typewriter | None = None,
        progress: Callable[[str, float], None] | None = None,
    ) -> None:
        """Train now what would otherwise be trained on first use.

        Args:
            engine: A text engine, or None for only the typewriter.
            to: The direction for `translate`, or None for `understand`.
            typewriter: The one that `understand` or `transcribe` will use.
            progress: Called as training proceeds.
        """
        request = pb.PrepareRequest(
            learner=self._name,
            engine=engine or "",
            direction=pb.DIRECTION_UNSPECIFIED if to is None else _parse_direction(to),
            typewriter=build_typewriter_message(typewriter),
        )
        with translate_rpc_errors(self._peer):
            wait_for_result(self._stub.Prepare(request), progress)

    def segment(
        self,
        audio: Recordings,
        *,
        rate_hz: int | None = None,
        words: int | None = None,
        method: str | None = None,
        encoder: StrPath | None = None,
        seed: int = 0,
        commands: Sequence[str] = (),
        listener: Typewriter | None = None,
        progress: Callable[[str, float], None] | None = None,
    ) -> Discovery:
        """Discover words in unlabeled speech.

        Args:
            audio: Files, directories or an array.
            rate_hz: Required if `audio` is an array.
            words: The number of word types; estimated if omitted.
            method: dense, paper or random.
            encoder: The speech encoder.
            seed: Of the clustering.
            commands: If given, the listener also classifies each segment as one of these.
            listener: The recognizer of `commands`.
            progress: Called as the work proceeds.
        """
        discovery_input = DiscoveryInput(
            audio=audio,
            rate_hz=rate_hz,
            words=words,
            method=method,
            encoder=encoder,
            seed=seed,
            commands=commands,
            listener=listener,
        )
        with translate_rpc_errors(self._peer):
            return discovery_input.segment(self._name, self._stub, progress)

    def babble(
        self,
        audio: Recordings,
        commands: Sequence[str],
        *,
        rate_hz: int | None = None,
        episodes: int = DEFAULT_EPISODE_COUNT,
        agent: str | None = None,
        step_limit: int = DEFAULT_STEP_LIMIT,
        restart: bool = False,
        words: int | None = None,
        method: str | None = None,
        encoder: StrPath | None = None,
        seed: int = 0,
        discovery: Discovery | None = None,
        listener: Typewriter | None = None,
        progress: Callable[[str, float], None] | None = None,
        each_episode: Callable[[Attempt], None] | None = None,
    ) -> list[Attempt]:
        """Train an agent to say the discovered words that move it to the origin. The same call resumes it.

        The arguments that `segment` also has mean the same here.

        Args:
            commands: The six words for +z, -z, -x, +x, +y and -y.
            episodes: How many to run.
            agent: words or dqn.
            step_limit: An episode ends after this many steps.
            restart: Whether to replace the stored agent.
            discovery: Segments of the same recordings, to use instead of discovering them.
            each_episode: Takes each episode as it ends.
        """
        discovery_input = DiscoveryInput(
            audio=audio,
            rate_hz=rate_hz,
            words=words,
            method=method,
            encoder=encoder,
            seed=seed,
            commands=commands,
            listener=listener,
        )
        agent_options = AgentOptions(agent, episodes, step_limit, restart, discovery)
        with translate_rpc_errors(self._peer):
            return discovery_input.babble(self._name, self._stub, agent_options, progress, each_episode)

    def do(
        self,
        audio: AudioInput,
        scene: VisualInput | None = None,
        *,
        rate_hz: int | None = None,
        depth: ImageInput | None = None,
        camera: StrPath | Camera | None = None,
        mask: ImageInput | None = None,
        up: str | None = None,
        encoding: str | None = None,
        voice: str = "teacher",
    ) -> Plan:
        """Plan a spoken command in a scene's first instant, or answer "what is this?". Nothing moves.

        Args:
            audio: The command.
            scene: A recording, a still or tracks. It may be omitted if `audio` is a lesson's row.
            rate_hz: Required if `audio` is an array.
            depth: The scene's depth.
            camera: Intrinsics, or their JSON file.
            mask: Marks the object in a still that the question is about.
            up: The upward axis of tracks: z, y or -y.
            encoding: The text encoding of a tracks file, if it is not UTF-8.
            voice: Of the robot's speech: "teacher" or "robot".
        """
        if scene is None:
            if not isinstance(audio, Row):
                raise BadInputError("A command needs a scene to be planned in.")
            scene = audio
        with self._open_request(audio, scene) as attachments:
            request = pb.PlanCommandRequest(
                learner=self._name,
                audio=build_audio_message(audio, rate_hz, attachments),
                scene=build_visual_message(
                    scene, VisualOptions(depth, camera, mask, up, encoding), attachments
                ),
                voice=build_voice_message(voice),
            )
            return Plan.from_proto(
                get_input_file(audio, _AUDIO_COLUMNS),
                self._stub.PlanCommand(attachments.attach_files(request, self._stub)),
            )

    def reply(
        self,
        question: Plan | str,
        reply: AudioInput | bool,
        *,
        rate_hz: int | None = None,
        voice: str = "teacher",
        learn: bool = True,
    ) -> Plan:
        """Answer the question of an unsure plan, and return the next plan.

        Args:
            question: The plan, or its `question`.
            reply: True, False, or a spoken yes, no or correction.
            rate_hz: Required if `reply` is an array.
            voice: Of the robot's speech: "teacher" or "robot".
            learn: Whether a confirmed or corrected command becomes an episode.
        """
        question_id = question if isinstance(question, str) else question.question
        if not question_id:
            raise BadInputError(
                "This plan asks no question: its `question` is empty. Reply only to a plan that has one."
            )
        request = pb.ReplyRequest(
            learner=self._name,
            question=question_id,
            voice=build_voice_message(voice),
            without_learning=not learn,
        )
        with self._open_request(reply) as attachments:
            if isinstance(reply, bool):
                request.yes = reply
            else:
                request.MergeFrom(pb.ReplyRequest(audio=build_audio_message(reply, rate_hz, attachments)))
            response = self._stub.Reply(attachments.attach_files(request, self._stub))
        return Plan.from_proto(
            None if isinstance(reply, bool) else get_input_file(reply, _AUDIO_COLUMNS),
            response.plan,
            response.episode,
        )

    def describe(
        self,
        recording: VisualInput,
        *,
        depth: ImageInput | None = None,
        camera: StrPath | Camera | None = None,
        up: str | None = None,
        encoding: str | None = None,
        aloud: bool = False,
        voice: str = "teacher",
    ) -> Description:
        """Return what happened in `recording`, which may be tracks: as a meaning and, if `aloud`, as speech.

        The other arguments are those of `do`.
        """
        with self._open_request(recording) as attachments:
            visual_input = build_visual_message(
                recording, VisualOptions(depth, camera, None, up, encoding), attachments
            )
            request = pb.DescribeRequest(
                learner=self._name, sight=visual_input, aloud=aloud, voice=build_voice_message(voice)
            )
            return Description.from_proto(
                get_input_file(recording), self._stub.Describe(attachments.attach_files(request, self._stub))
            )

    def see(
        self,
        image: VisualInput,
        *,
        depth: ImageInput | None = None,
        camera: StrPath | Camera | None = None,
        mask: ImageInput | None = None,
    ) -> View:
        """Detect and name the objects in `image`, or only the one under `mask`.

        `depth` and `camera` are as in `do`.
        """
        with self._open_request(image) as attachments:
            visual_input = build_visual_message(image, VisualOptions(depth, camera, mask), attachments)
            request = pb.SeeRequest(learner=self._name, sight=visual_input)
            return View.from_proto(
                get_input_file(image), self._stub.See(attachments.attach_files(request, self._stub))
            )

    def track(
        self,
        recording: VisualInput,
        *,
        depth: ImageInput | None = None,
        camera: StrPath | Camera | None = None,
        fps: float | None = None,
        up: str | None = None,
        encoding: str | None = None,
        with_names: bool = True,
        with_video: bool = False,
    ) -> Tracking:
        """Track a recording's objects and determine which moved. The learner may be untaught.

        Args:
            recording: A video, a directory of frames, a bag, (T, H, W, 3) frames, tracks or a lesson's row.
            depth: The recording's depth, as a path or a (T, H, W) array.
            camera: Intrinsics, or their JSON file.
            fps: The rate of frames that have no timestamps; 30 by default. A row's own rate takes precedence.
            up: The upward axis of tracks: z, y or -y.
            encoding: The text encoding of a tracks file, if it is not UTF-8.
            with_names: Whether the learner names the objects that it knows.
            with_video: Whether to render `video_mp4`. Tracks have no frames, and so give no video.

        Raises:
            BadInputError: The input is invalid or is a still, or vision rejects it.
            UnreachableError: The server or its vision service does not answer.
        """
        if fps is not None and not 0 < fps < inf:
            raise BadInputError(f"fps is {fps:g}, but must be finite and above 0.")
        with self._open_request(recording) as attachments:
            visual_input = build_visual_message(
                recording, VisualOptions(depth, camera, None, up, encoding), attachments
            )
            request = pb.TrackRecordingRequest(
                learner=self._name, sight=visual_input, without_names=not with_names
            )
            if request.sight.HasField("recording"):
                request.sight.recording.fps = request.sight.recording.fps or fps or 0
                request.with_contours = with_video
            response = self._stub.TrackRecording(attachments.attach_files(request, self._stub))
            video_mp4 = None
            if request.with_contours:
                from showsay.client.track_overlay import render_overlay_video

                video_mp4 = render_overlay_video(
                    converters.scene_from_proto(response.scene), request.sight.recording, attachments
                )
        return Tracking.from_proto(get_input_file(recording), response, video_mp4)

    def evaluate(
        self,
        lesson: StrPath | Sequence[Row],
        *,
        engine: str | None = None,
        typewriter: Typewriter | None = None,
        encoding: str | None = None,
    ) -> Evaluation:
        """Score the learner against the labels of `lesson`.

        `engine` and `typewriter` are as in `understand`.
        """
        return evaluate_rows(self, load_lesson_rows(lesson, None, encoding), engine, typewriter)

    def inspect(self, *, with_media: bool = False) -> Knowledge:
        """Return what the learner knows, and what to teach next.

        `with_media` adds each concept's pictures and clips.
        """
        with translate_rpc_errors(self._peer):
            return Knowledge.from_proto(
                self._stub.Inspect(pb.InspectRequest(learner=self._name, with_media=with_media))
            )

    def episodes(self) -> list[StoredEpisode]:
        """Return the stored episodes, oldest first, each with its inferred meaning."""
        with translate_rpc_errors(self._peer):
            response = self._stub.ListEpisodes(pb.ListEpisodesRequest(learner=self._name))
        return list(map(StoredEpisode.from_proto, response.episodes))

    def rename(self, concept: str, name: str, *, kind: str | None = None) -> Concept:
        """Give `concept`, an id or a name, the `name` that answers will use.

        `kind` resolves an ambiguous one.
        """
        request = pb.RenameRequest(learner=self._name, concept=concept, name=name, kind=kind or "")
        with translate_rpc_errors(self._peer):
            return Concept.from_proto(self._stub.Rename(request).concept)

    def forget(
        self,
        *targets: str,
        kind: str | None = None,
        dry_run: bool = False,
        progress: Callable[[str, float], None] | None = None,
    ) -> Forgotten:
        """Remove episodes, and retrain without them.

        Args:
            targets: Episodes' ids, or concepts, which take with them every episode in which they have a role.
            kind: Resolves an ambiguous concept.
            dry_run: Whether to only report what would be removed.
            progress: Called as training proceeds.
        """
        request = pb.ForgetRequest(learner=self._name, targets=targets, kind=kind or "", dry_run=dry_run)
        with translate_rpc_errors(self._peer):
            response = wait_for_result(self._stub.Forget(request), progress)
        return Forgotten(list(map(StoredEpisode.from_proto, response.forgotten)), response.episodes)

    def export(self, archive: StrPath, *, force: bool = False) -> Archive:
        """Write the learner, as it is now, to one file. Only with `force` is a file replaced."""
        return self.upkeep.export(Path(archive), force=force)

    def import_(
        self, archive: StrPath, *, encoder: StrPath | None = None, image_encoder: StrPath | None = None
    ) -> Archive:
        """Create this learner, which must be empty, from `archive`.

        `encoder` and `image_encoder` replace the archive's.
        """
        settings = Settings(
            speech_encoder=resolve_model_name(encoder), image_encoder=resolve_model_name(image_encoder)
        )
        return self.upkeep.import_(Path(archive), settings)

    def each[Input, Result](
        self, verb: Callable[[Input], Result], inputs: Iterable[Input]
    ) -> Iterator[Result]:
        """Apply `verb` to `inputs`, a few at a time, and yield the results in order."""
        thread_count = min(os.process_cpu_count() or 1, 8)
        pool = ThreadPoolExecutor(thread_count)
        try:
            yield from pool.map(verb, inputs, buffersize=2 * thread_count)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def rows(self, lesson: StrPath, *, encoding: str | None = None) -> list[Row]:
        """Return the rows of `lesson`, each of which any verb takes."""
        return read_lesson(Path(lesson), encoding)

    @contextmanager
    def _open_request(self, *inputs: object) -> Iterator[FileAttachments]:
        with error_context(get_row_origin(*inputs)), translate_rpc_errors(self._peer):
            yield FileAttachments()


def _parse_direction(to: str) -> pb.Direction.ValueType:
    if to not in _DIRECTIONS:
        raise BadInputError(f'to is "{to}", but must be "meaning" or "speech".')
    return _DIRECTIONS[to]
