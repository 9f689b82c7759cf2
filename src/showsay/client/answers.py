"""The results of a learner's verbs. Their fields are the command line's JSON keys."""

from dataclasses import dataclass, field
from io import BytesIO
from typing import Self

import numpy as np

from showsay.arrays import Floats, Pixels
from showsay.domain.meaning import OBJECT, SCENE_ROLES, Status
from showsay.formats.lesson.tracks_file import format_color, format_tracks_file
from showsay.rpc.converters import FRAME_NAMES, scene_from_proto, track_from_proto
from showsay.scene import Footprint, FrameName, Opening, Scene, Track
from showsay.v1 import common_pb2, translator_pb2
from showsay.v1 import ptmove_pb2 as pb

_STATUSES = {pb.STATUS_UNDERSTOOD: Status.UNDERSTOOD, pb.STATUS_UNSURE: Status.UNSURE}


@dataclass(frozen=True)
class Taught:
    """The result of `teach`. `episodes` counts all that the learner now has."""

    added: int
    updated: int
    episodes: int
    seconds: float
    warnings: list[str]
    ids: list[str]  # of the lesson's episodes


@dataclass(frozen=True)
class Answer:
    """The best reading of an input. A robot may act on it only if `status` is "understood"."""

    file: str | None
    status: Status
    meaning: dict[str, str] | None  # the best reading, even when unsure
    confidence: float
    reason: str | None  # for doubt or refusal


@dataclass(frozen=True)
class Alternative:
    """A less probable reading."""

    meaning: dict[str, str]
    confidence: float


@dataclass(frozen=True)
class SeenObject:
    """An object with its most probable name, and its first position in the result's frame."""

    id: int
    name: str | None
    confidence: float
    position: list[float]

    @classmethod
    def from_proto(cls, message: pb.SeenObject) -> Self:
        return cls(message.id, message.name or None, message.confidence, list(message.position))


@dataclass(frozen=True)
class Understanding(Answer):
    """The result of `understand`."""

    alternatives: list[Alternative]

    @classmethod
    def from_proto(cls, file: str | None, response: pb.UnderstandResponse) -> Self:
        alternatives = [
            Alternative(_sort_meaning(reading), reading.probability) for reading in response.alternatives[:4]
        ]
        return cls(file, *_parse_answer(response.answer), alternatives)


@dataclass(frozen=True)
class Spoken(Answer):
    """An answer about a scene, with the robot's speech."""

    objects: dict[str, SeenObject]  # by role
    frame: FrameName
    text: str | None  # the names of what the robot says, in spoken order
    wav: bytes | None = field(repr=False)


@dataclass(frozen=True)
class Description(Spoken):
    """The result of `describe`."""

    scene: list[SeenObject]  # every object

    @classmethod
    def from_proto(cls, file: str | None, response: pb.DescribeResponse) -> Self:
        scene = list(map(SeenObject.from_proto, response.scene))
        return cls(file, *_parse_answer(response.answer), *_parse_spoken_fields(response), scene)


@dataclass(frozen=True)
class Plan(Spoken):
    """The result of `do` and of `reply`."""

    path: Floats | None = field(compare=False)  # (T, 4) rows of t, x, y, z for the trajector
    question: str | None  # for `reply`, when a reply could settle the doubt
    episode: str | None  # the id of the episode that a reply made of the command
    scene: Scene | None = field(default=None, compare=False, repr=False)  # as it was planned in

    @classmethod
    def from_proto(cls, file: str | None, response: pb.PlanCommandResponse, episode: str = "") -> Self:
        track = track_from_proto(response.path) if response.HasField("path") else None
        path = np.column_stack([track.times_s, track.positions_m]) if track else None
        return cls(
            file,
            *_parse_answer(response.answer),
            *_parse_spoken_fields(response),
            path,
            response.question or None,
            episode or None,
            scene_from_proto(response.scene) if response.HasField("scene") else None,
        )


@dataclass(frozen=True)
class View:
    """The result of `see`."""

    file: str | None
    frame: FrameName
    objects: list[SeenObject]
    mask_png: bytes = field(repr=False)

    @classmethod
    def from_proto(cls, file: str | None, response: pb.SeeResponse) -> Self:
        return cls(
            file,
            FRAME_NAMES[response.frame],
            list(map(SeenObject.from_proto, response.objects)),
            response.mask_png,
        )

    @property
    def mask(self) -> Pixels:
        """(H, W) object ids; 0 is none."""
        from PIL import Image

        return np.asarray(Image.open(BytesIO(self.mask_png)))


@dataclass(frozen=True)
class TrackedObject(SeenObject):
    """An object with its track and shape."""

    moved: bool
    track: Floats = field(compare=False, repr=False)  # (T, 4) rows of t, x, y, z in the result's frame
    width: float | None  # in meters, across its footprint
    height: float | None  # in meters
    footprint: Footprint | None
    color: str | None  # sRGB as #rrggbb
    opening: Opening | None

    @classmethod
    def from_track(cls, message: pb.SeenObject, track: Track, scene: Scene) -> Self:
        """Combine an object's identity with its `track`, which is in the table's frame of `scene`."""
        return cls(
            id=message.id,
            name=message.name or None,
            confidence=message.confidence,
            position=list(message.position),
            moved=bool(track.moved),
            track=np.column_stack([track.times_s, scene.to_user_frame(track.positions_m)]),
            width=track.width_m,
            height=track.height_m,
            footprint=track.footprint,
            color=format_color(track.color) if track.color else None,
            opening=track.opening,
        )


@dataclass(frozen=True)
class Tracking:
    """The result of `track`."""

    file: str | None
    frame: FrameName
    objects: list[TrackedObject]
    warning: str | None  # why the recording does not show exactly one moved object
    tracks_csv: str | None = field(repr=False)  # the text of a tracks file; None if there is no object
    video_mp4: bytes | None = field(repr=False)  # the recording with masks, ids and trails, if requested
    scene: Scene = field(compare=False, repr=False)  # in the table's frame

    @classmethod
    def from_proto(
        cls, file: str | None, response: pb.TrackRecordingResponse, video_mp4: bytes | None
    ) -> Self:
        scene = scene_from_proto(response.scene)
        objects = [
            TrackedObject.from_track(message, track, scene)
            for message, track in zip(response.objects, scene.tracks, strict=True)
        ]
        tracks_csv = format_tracks_file(scene) if objects else None
        return cls(file, scene.frame, objects, response.warning or None, tracks_csv, video_mp4, scene)


@dataclass(frozen=True)
class Concept:
    """What the learner knows of one object class, motion or slot value."""

    id: str
    name: str
    kind: str  # object, motion or slot
    discovered: bool  # or named by a lesson from the start
    roles: list[str]
    episodes: int
    coordinates: str | None  # of a motion that was shown
    path: list[list[float]] | None  # its mean path, in those coordinates
    words: int
    heard: int  # how often its words occurred
    known: float  # the probability that its words mean it
    pictures: list[bytes] = field(repr=False)  # JPEG
    clips: list[bytes] = field(repr=False)  # WAV

    def __hash__(self) -> int:
        return hash((self.kind, self.id))

    @classmethod
    def from_proto(cls, message: pb.Concept) -> Self:
        path = np.reshape(message.path_m, (-1, 3)).round(4).tolist() or None
        return cls(
            id=message.id,
            name=message.name,
            kind=message.kind,
            discovered=message.discovered,
            roles=list(message.roles),
            episodes=message.episodes,
            coordinates=message.coordinates or None,
            path=path,
            words=message.words,
            heard=message.heard,
            known=message.known,
            pictures=list(message.pictures),
            clips=list(message.clips),
        )


@dataclass(frozen=True)
class Suggestion:
    """A demonstration to teach next, and why."""

    meaning: dict[str, str]
    reason: str


@dataclass(frozen=True)
class StoredEpisode:
    """An episode, with the meaning that the learner inferred for it."""

    id: str
    origin: str
    meaning: dict[str, str]

    @classmethod
    def from_proto(cls, message: pb.ListedEpisode) -> Self:
        return cls(message.id, message.origin, _sort_meaning(message))


@dataclass(frozen=True)
class Forgotten:
    """The result of `forget`."""

    forgotten: list[StoredEpisode]
    episodes: int  # those that are left


@dataclass(frozen=True)
class Knowledge:
    """The result of `inspect`."""

    episodes: int
    concepts: list[Concept]
    encoders: dict[str, str]
    suggestion: Suggestion | None  # the demonstration that would help most

    @classmethod
    def from_proto(cls, response: pb.InspectResponse) -> Self:
        settings, suggestion = response.settings, response.suggestion
        return cls(
            response.episodes,
            list(map(Concept.from_proto, response.concepts)),
            {"speech": settings.speech_encoder, "image": settings.image_encoder},
            Suggestion(_sort_meaning(suggestion), suggestion.reason) if suggestion.meaning else None,
        )


def _parse_answer(answer: pb.Answer) -> tuple[Status, dict[str, str] | None, float, str | None]:
    meaning = _sort_meaning(answer.reading) if answer.HasField("reading") else None
    status = _STATUSES.get(answer.status, Status.NOT_UNDERSTOOD)
    return status, meaning, answer.reading.probability, answer.reason or None


def _sort_meaning(reading: common_pb2.Reading | pb.Suggestion | pb.ListedEpisode) -> dict[str, str]:
    roles = dict.fromkeys([*SCENE_ROLES, *sorted(reading.meaning)])
    return {role: reading.meaning[role] for role in roles if role in reading.meaning}


def _parse_spoken_fields(
    response: pb.DescribeResponse | pb.PlanCommandResponse,
) -> tuple[dict[str, SeenObject], FrameName, str | None, bytes | None]:
    roles = [role for role in (*SCENE_ROLES, OBJECT) if role in response.objects]
    objects = {role: SeenObject.from_proto(response.objects[role]) for role in roles}
    return objects, FRAME_NAMES[response.frame], response.speech.text or None, response.speech.wav or None


@dataclass(frozen=True)
class Transcript:
    """The result of `transcribe`."""

    file: str | None
    syllables: list[str]
    times: list[tuple[float, float]]  # each one's start and end, in seconds
    backend: str

    @classmethod
    def from_proto(
        cls, file: str | None, response: pb.TranscribeResponse | pb.TranscribeLiveResponse
    ) -> Self:
        times = [(round(syllable.start_s, 3), round(syllable.end_s, 3)) for syllable in response.syllables]
        return cls(file, [syllable.text for syllable in response.syllables], times, response.backend)


@dataclass(frozen=True)
class Candidate:
    """One hypothesis of a translation."""

    output: str
    score: float  # in logs; comparable only among the outputs of one line
    confidence: float


@dataclass(frozen=True)
class Translation(Candidate):
    """The best hypothesis for one line, and the n-best list."""

    input: str
    nbest: list[Candidate]

    @classmethod
    def from_proto(cls, line: str, response: translator_pb2.Translation) -> Self:
        nbest = [
            Candidate(" ".join(hypothesis.tokens), hypothesis.score, hypothesis.probability)
            for hypothesis in response.hypotheses
        ]
        best = nbest[0]
        return cls(output=best.output, score=best.score, confidence=best.confidence, input=line, nbest=nbest)
