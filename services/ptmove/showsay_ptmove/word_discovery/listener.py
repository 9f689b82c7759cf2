"""Recognizes commands in segments of recordings."""

import numpy as np

from showsay_ptmove.context import Resources
from showsay_ptmove.domain.digest import compute_digest
from showsay_ptmove.domain.word_discovery import ListenerOptions, Segment
from showsay_ptmove.storage.records import encode_listener_options
from showsay_ptmove.word_discovery.recordings import RecordingSet


class Listener:
    """Recognizes each segment once, and caches the result in memory and on disk."""

    def __init__(self, recordings: RecordingSet, options: ListenerOptions, resources: Resources) -> None:
        """Invalid `options` raise `BadInputError` here, before any long work."""
        self.options = options
        self._recordings = recordings
        self._speech = resources.workers.speech
        self._cache = resources.cache
        self._command_numbers: dict[Segment, int] = {}
        self._speech.recognize_command(np.zeros(0, np.float32), options)

    def recognize_number(self, segment: Segment) -> int:
        """Return the number, from 1, of the command in `segment`, or 0 for none."""

        def recognize_clip() -> bytes:
            samples = self._recordings.get_segment_samples(segment)
            return bytes([self._speech.recognize_command(samples, self.options)])

        if segment not in self._command_numbers:
            cache_key = compute_digest(
                "recognised",
                encode_listener_options(self.options),
                self._recordings.digests[segment.recording_index],
                [round(segment.start_s, 3), round(segment.end_s, 3)],
            )
            self._command_numbers[segment] = self._cache.get_or_compute(cache_key, recognize_clip)[0]
        return self._command_numbers[segment]

    def recognize_command(self, segment: Segment) -> str:
        """Return the command in `segment`, or an empty string for none."""
        number = self.recognize_number(segment)
        return self.options.commands[number - 1] if number else ""
