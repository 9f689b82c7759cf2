"""The recording loop, which saves takes as the episodes of a lesson."""

from dataclasses import dataclass, field, replace

import numpy as np

from showsay.edge.devices.keyboard import Keyboard
from showsay.edge.session.capture import MAX_TAKE_DURATION_S, Capture
from showsay.edge.session.endpoint_detection import EndpointDetector, Utterance
from showsay.edge.session.events import EventReporter
from showsay.edge.session.lesson_writer import LessonWriter
from showsay.edge.session.take_checker import TakeChecker


@dataclass(frozen=True)
class RecorderConfig:
    """Thresholds that delimit and check a take."""

    rest_duration_s: float = 1.5  # of silence and stillness, which ends a hands-free episode
    margin_s: float = 0.7  # kept before a movement, to show the objects at rest
    max_speech_gap_s: float = 8  # movement further than this from the speech is unrelated
    min_frame_count: int = 3
    clipping_peak: float = 0.99  # of full scale
    silence_peak: float = 0.01


CONFIG = RecorderConfig()


@dataclass
class EpisodeRecorder:
    """Saves each utterance with its movement. `saved` lists the episodes of this session."""

    capture: Capture
    keyboard: Keyboard
    lesson_writer: LessonWriter
    reporter: EventReporter
    hands_free: bool
    checker: TakeChecker | None = None
    saved: list[str] = field(default_factory=list)
    _is_retake: bool = False
    _last_take_end_s: float = -np.inf

    def run(self, max_episodes: int | None = None) -> None:
        """Run until q is pressed, the audio ends, or `max_episodes` are saved. Raises device errors."""
        detector, speech = EndpointDetector(hands_free=self.hands_free), None
        for sound, is_button_down in self.capture.iter_sounds():
            if utterance := detector.process_block(sound, is_button_down):
                speech = replace(
                    utterance, start_s=speech.start_s if speech else self._compute_take_start_s(utterance)
                )
            if speech and (
                speech.is_push_to_talk
                or not (detector.is_active or self._is_take_in_progress(speech, sound.end_s))
            ):
                self._save_take(speech.start_s, sound.end_s)
                speech = None
            self.reporter.report_level(
                detector.level_db, "recording" if speech or detector.is_active else "waiting"
            )
            if (key := self.keyboard.read_key()) == "q" or len(self.saved) == max_episodes:
                return
            if key in {"r", "d"} and (speech or detector.is_active):
                speech = None
                detector.reset()
                self.keyboard.clear()
                self.reporter.emit_event("dropped", "Dropped the take in progress.")
            elif key in {"r", "d"}:
                self._amend_last_episode(retake=key == "r")

    def _compute_take_start_s(self, speech: Utterance) -> float:
        change_start_s, change_end_s = self.capture.last_change
        if speech.is_push_to_talk or change_end_s < speech.start_s - CONFIG.rest_duration_s:
            return speech.start_s
        return min(
            speech.start_s,
            max(
                change_start_s - CONFIG.margin_s,
                speech.start_s - CONFIG.max_speech_gap_s,
                self._last_take_end_s,
            ),
        )

    def _is_take_in_progress(self, speech: Utterance, now_s: float) -> bool:
        return now_s < min(
            max(speech.end_s, self.capture.last_change.end_s) + CONFIG.rest_duration_s,
            speech.end_s + CONFIG.max_speech_gap_s,
        )

    def _save_take(self, start_s: float, end_s: float) -> None:
        take, self._last_take_end_s = self.capture.extract_take(start_s, end_s), end_s
        if end_s - start_s > MAX_TAKE_DURATION_S:
            self.reporter.emit_event(
                "dropped", f"Dropped a take that was longer than the {MAX_TAKE_DURATION_S} s limit."
            )
            return
        if len(take.frames) < CONFIG.min_frame_count:
            self.reporter.emit_event("dropped", "Dropped a take in which the camera gave almost no frames.")
            return
        name = self.lesson_writer.add_episode(take, self._pop_last_episode() if self._is_retake else None)
        self.saved.append(name)
        self._is_retake, peak = False, float(np.abs(take.samples).max())
        warnings = []
        if peak > CONFIG.clipping_peak:
            warnings.append("It is clipped: turn the microphone down.")
        if peak < CONFIG.silence_peak:
            warnings.append("It is almost silent: check the microphone.")
        fields = {"episode": name, "seconds": round(end_s - start_s, 2), "frames": len(take.frames)}
        message = f"Saved {name}: {end_s - start_s:.1f} s, {len(take.frames)} frames."
        self.reporter.emit_event("saved", " ".join([message, *warnings]), fields | {"warnings": warnings})
        if self.checker:
            self.checker.submit(name, self.lesson_writer.get_row(name))

    def _pop_last_episode(self) -> str:
        name = self.saved.pop()
        if self.checker:
            self.checker.cancel(name)
        return name

    def _amend_last_episode(self, *, retake: bool) -> None:
        if not self.saved:
            self.reporter.emit_event("note", "Nothing has been recorded yet.")
        elif retake:
            self._is_retake = True
            self.reporter.emit_event(
                "retake", f"The next take replaces {self.saved[-1]}.", {"episode": self.saved[-1]}
            )
        else:
            self._is_retake = False
            self.lesson_writer.delete_episode(name := self._pop_last_episode())
            self.reporter.emit_event("deleted", f"Deleted {name}.", {"episode": name})
