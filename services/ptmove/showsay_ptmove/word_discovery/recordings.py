"""The long recordings of one request."""

from collections.abc import Sequence
from functools import cached_property

from showsay.arrays import Floats
from showsay.config.word_discovery import MAX_RECORDINGS, MAX_SEGMENTED_S
from showsay.errors import BadInputError, error_context
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.v1.episode_pb2 import File
from showsay_ptmove.domain.episode_identity import get_file_sha256
from showsay_ptmove.domain.word_discovery import Segment
from showsay_ptmove.storage.blob_store import BlobStore


class RecordingSet:
    """Audio files that are decoded on first use. Too many, or too long a total, raise `BadInputError`."""

    def __init__(self, files: Sequence[File], blobs: BlobStore) -> None:
        if not 0 < len(files) <= MAX_RECORDINGS:
            raise BadInputError(f"There are {len(files):,} recordings. Give from 1 to {MAX_RECORDINGS:,}.")
        self.files = files
        self._blobs = blobs

    @cached_property
    def digests(self) -> list[str]:
        """The SHA-256 of each file."""
        return [get_file_sha256(file) for file in self.files]

    @cached_property
    def waveforms(self) -> list[Floats]:
        """The 16 kHz samples of each file."""
        waveforms = []
        total_samples = 0
        for file in self.files:
            with error_context(file.name, " "):
                waveforms.append(read_audio(self._blobs.get_source(file), max_duration_s=MAX_SEGMENTED_S))
            total_samples += len(waveforms[-1])
            if total_samples > MAX_SEGMENTED_S * RATE_HZ:
                raise BadInputError(f"The recordings are longer than the {MAX_SEGMENTED_S} s limit in all.")
        return waveforms

    def get_segment_samples(self, segment: Segment) -> Floats:
        """Return the samples of `segment`."""
        start, end = round(segment.start_s * RATE_HZ), round(segment.end_s * RATE_HZ)
        return self.waveforms[segment.recording_index][start:end]
