"""Decodes an episode's media, has the workers extract its features, and caches them."""

from dataclasses import dataclass
from io import BytesIO
from math import inf

import numpy as np
from PIL import Image

from showsay.arrays import Floats
from showsay.config.limits import MAX_UTTERANCE_S
from showsay.errors import BadInputError, ShowsayError, error_context
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.formats.media.writers import encode_wav
from showsay.formats.rgbd.frames import get_visual_input_name, iter_frames, read_still
from showsay.formats.rgbd.tracks import build_scene_from_tracks
from showsay.rpc.episode_messages import span_from_proto
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, Episode, File, Sight, Still
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.episode_identity import get_audio_identity, strip_provenance
from showsay_ptmove.domain.learner_state import LearnerSettings
from showsay_ptmove.domain.speech import EncodedSpeech
from showsay_ptmove.storage import records
from showsay_ptmove.storage.blob_store import BlobStore
from showsay_ptmove.storage.feature_cache import FeatureCache
from showsay_ptmove.workers.clients import WorkerClients
from showsay_ptmove.workers.vision import SegmentedFrame

# A smaller file goes to the speech worker undecoded. A larger one is probably video, whose frames it ignores.
_MAX_FORWARDED_BYTES = 4 * 2**20


@dataclass(frozen=True)
class PerceptionClient:
    """Feature extraction with one learner's encoders. Unreadable media raise `BadInputError`."""

    workers: WorkerClients
    blobs: BlobStore
    cache: FeatureCache
    settings: LearnerSettings

    @property
    def speech_encoder(self) -> str:
        """The encoder's name, which is empty for the worker's default."""
        return self.settings.speech_encoder or ""

    @property
    def image_encoder(self) -> str:
        """The encoder's name, which is empty for the worker's default."""
        return self.settings.image_encoder or ""

    def decode_audio(self, audio: Audio, max_duration_s: float = MAX_UTTERANCE_S) -> Floats:
        """Return the 16 kHz mono samples of `audio`, which may last up to `max_duration_s`."""
        if not audio.HasField("file"):
            raise BadInputError("there is no audio, nor a video with an audio track")
        span = span_from_proto(audio.span)
        with error_context(audio.file.name, " "):
            return read_audio(self.blobs.get_source(audio.file), span, max_duration_s)

    def encode_speech(self, audio: Audio, *, augment: bool = False) -> EncodedSpeech:
        """Return the features of `audio`. With `augment`, they include the copies that training needs."""
        content = audio.file.content
        encode = self.workers.speech.encode_utterance
        if 0 < len(content) < _MAX_FORWARDED_BYTES and not audio.span.ByteSize():
            with error_context(audio.file.name, " "):
                return encode(content, self.speech_encoder, augment=augment)
        return encode(self.decode_audio(audio), self.speech_encoder, augment=augment)

    def load_training_speech(self, audio: Audio) -> EncodedSpeech:
        """Return the augmented features of a stored episode's `audio`, from the cache if possible."""
        cached = self.cache.get_or_compute(
            self._compute_speech_key(audio),
            lambda: records.encode_speech(self.encode_speech(audio, augment=True)),
        )
        return records.decode_speech(cached)

    def load_scene(self, visual_input: Sight, *, persist: bool) -> Scene:
        """Return the tracks of all of `visual_input`, from the cache if possible. `persist` caches a miss."""
        if visual_input.HasField("tracks"):
            return self.track_objects(visual_input)
        cached = self.cache.get_or_compute(
            self._compute_scene_key(visual_input),
            lambda: records.encode_scene(self.track_objects(visual_input)),
            persist=persist,
        )
        return records.decode_scene(cached)

    def track_objects(
        self,
        visual_input: Sight,
        duration_s: float = inf,
        *,
        with_embeddings: bool = True,
        with_contours: bool = False,
    ) -> Scene:
        """Return the tracks of `visual_input`, bypassing the cache.

        Args:
            visual_input: A recording, a still or tracks.
            duration_s: How much of a recording to track, from its start.
            with_embeddings: Whether to run the image encoder on each object.
            with_contours: Whether to fill a recording's mask contours.
        """
        if visual_input.HasField("tracks"):
            return build_scene_from_tracks(visual_input.tracks)
        if not visual_input.HasField("recording"):
            return self.detect_objects(visual_input, with_embeddings=with_embeddings).scene
        return self.workers.vision.track_objects(
            iter_frames(visual_input.recording, self.blobs, duration_s),
            get_visual_input_name(visual_input),
            encoder=self.image_encoder,
            with_embeddings=with_embeddings,
            with_contours=with_contours,
        )

    def detect_objects(self, visual_input: Sight, *, with_embeddings: bool = True) -> SegmentedFrame:
        """Return the objects of a still, or of a recording's first frame."""
        if visual_input.HasField("still"):
            frame, camera, mask = read_still(visual_input.still, self.blobs)
        elif visual_input.HasField("recording"):
            frame, camera = next(iter_frames(visual_input.recording, self.blobs, 0))
            mask = None
        else:
            raise BadInputError("there is no image or video to detect objects in")
        with error_context(get_visual_input_name(visual_input)):
            return self.workers.vision.detect_objects(
                frame, camera, mask, encoder=self.image_encoder, with_embeddings=with_embeddings
            )

    def check_encoders(self) -> list[str]:
        """Run each encoder on blank input, and return the messages of those that fail."""
        png = BytesIO()
        Image.new("L", (64, 64), 255).save(png, "PNG")
        blank_image = File(content=png.getvalue())
        silence = File(content=encode_wav(np.zeros(RATE_HZ, np.float32), RATE_HZ))
        problems = []
        for run_encoder in (
            lambda: self.encode_speech(Audio(file=silence)),
            lambda: self.detect_objects(Sight(still=Still(image=blank_image, mask=blank_image))),
        ):
            try:
                run_encoder()
            except ShowsayError as error:
                problems.append(str(error).strip())
        return problems

    def evict_episode(self, episode: Episode) -> None:
        """Delete everything that is cached for `episode`."""
        self.cache.delete_entry(self._compute_speech_key(episode.audio))
        self.cache.delete_entry(self._compute_scene_key(episode.sight))
        self.cache.delete_entry(compute_transcript_key_prefix(episode.audio))

    def _compute_speech_key(self, audio: Audio) -> str:
        return compute_digest("heard", self.speech_encoder, get_audio_identity(audio))

    def _compute_scene_key(self, visual_input: Sight) -> str:
        return compute_digest(
            "seen", self.image_encoder, strip_provenance(visual_input).SerializeToString().hex()
        )


def compute_transcript_key_prefix(audio: Audio) -> str:
    """Return the first part of the cache key of every transcript of `audio`."""
    return compute_digest("typed", get_audio_identity(audio))
