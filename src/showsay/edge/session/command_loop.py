"""The live loop: detects utterances, plans and executes commands, and learns from demonstrations."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO
from math import inf
from pathlib import Path

import numpy as np

from showsay.client.answers import Plan
from showsay.client.learner import Learner
from showsay.client.requests.inputs import StrPath
from showsay.domain.meaning import Status
from showsay.edge.devices import Loudspeaker
from showsay.edge.devices.keyboard import Keyboard
from showsay.edge.moving import carry_out
from showsay.edge.session.capture import MAX_TAKE_DURATION_S, Capture, Take
from showsay.edge.session.endpoint_detection import EndpointDetector, Utterance
from showsay.edge.session.events import EventReporter
from showsay.edge.session.frame_uplink import FrameUplink
from showsay.edge.session.online_teaching import OnlineTeacher
from showsay.errors import ShowsayError, UnreachableError, UntaughtError
from showsay.formats.media.audio import RATE_HZ, read_audio
from showsay.rpc.retry import retry_while_unreachable


@dataclass(frozen=True)
class CommandLoopConfig:
    """Timing of the live loop."""

    demonstration_window_s: float = 5  # after unknown speech, in which a movement demonstrates it
    rest_duration_s: float = 1.2  # of stillness, which ends a demonstration
    margin_s: float = 0.7  # kept around a demonstration, to show the objects at rest
    onset_duration_s: float = 0.5  # of an utterance, in which a hand may still be leaving the table
    reply_timeout_s: float = 20  # in which speech answers a question
    authorization_window_s: float = 5  # in which a push-to-talk command authorizes a move
    confirmation_timeout_s: float = 15
    retry_interval_s: float = 0.3
    echo_duration_s: float = 0.3  # of audio that is ignored after hands-free playback


CONFIG = CommandLoopConfig()


@dataclass(frozen=True)
class CommandLoopOptions:
    """The options of `showsay run`. With no `robot`, commands are planned but not executed."""

    hands_free: bool = False
    robot: StrPath | None = None
    film: Path | None = None
    should_learn: bool = True
    voice: str = "teacher"
    loudspeaker: Loudspeaker | None = None


def warm_up_models(learner: Learner) -> None:
    """Make the services load `learner`'s models, so that the first command does not wait for them.

    Raises:
        ShowsayError: An encoder is unavailable.
    """
    if problems := learner.upkeep.check_encoders():
        raise ShowsayError(problems[0])
    with suppress(UntaughtError):
        learner.understand(np.sin(np.arange(RATE_HZ) / 5) * np.hanning(RATE_HZ), rate_hz=RATE_HZ)


class CommandLoop:
    """Plans speech over a still scene as a command, and teaches speech that accompanies a movement."""

    def __init__(
        self,
        learner: Learner,
        capture: Capture,
        keyboard: Keyboard,
        reporter: EventReporter,
        options: CommandLoopOptions,
    ) -> None:
        self._learner, self._capture, self._keyboard = learner, capture, keyboard
        self._reporter, self._options, self._loudspeaker = reporter, options, options.loudspeaker
        self.uplink = FrameUplink(learner, capture, self._on_connection_change)
        self._detector, self._teacher = (
            EndpointDetector(hands_free=options.hands_free),
            OnlineTeacher(learner, reporter),
        )
        self._pending_utterance: Utterance | None = None  # waits for a demonstration
        self._pending_question: tuple[Plan, float] | None = None  # a question, and when it was asked
        self._muted_until_s = -inf  # earlier audio overlaps the robot's own speech or motion

    def run(self) -> None:
        """Run until q is pressed or the audio ends. Raises device errors and permanent uplink errors."""
        with closing(self._teacher), self.uplink:
            self._reporter.emit_event(
                "ready", "Ready." if self._options.robot else "Ready. This is a dry run: nothing will move."
            )
            for sound, is_button_down in self._capture.iter_sounds():
                self.uplink.raise_if_failed()
                if sound.end_s < self._muted_until_s:
                    self._detector.reset()
                elif utterance := self._detector.process_block(sound, is_button_down):
                    self._handle_utterance(utterance)
                self._update_demonstration(sound.end_s)
                self._reporter.report_level(
                    self._detector.level_db, "listening" if self._detector.is_active else "waiting"
                )
                if (key := self._keyboard.read_key()) == "q":
                    return
                if key in {"y", "n"} and (question := self._get_open_question()):
                    reply = partial(
                        self._learner.reply,
                        question,
                        key == "y",
                        voice=self._options.voice,
                        learn=self._options.should_learn,
                    )
                    self._request_and_execute(reply, time.monotonic(), may_move=key == "y")

    def _handle_utterance(self, utterance: Utterance) -> None:
        if utterance.end_s - utterance.start_s > MAX_TAKE_DURATION_S:
            self._reporter.emit_event(
                "note", f"That was longer than the {MAX_TAKE_DURATION_S} s limit, and is ignored."
            )
            return
        if self._options.should_learn and self._overlaps_handling(utterance):
            previous = self._pending_utterance
            is_continuation = (
                previous
                and self.uplink.last_handling.start_s
                < utterance.start_s
                < previous.end_s + CONFIG.demonstration_window_s
            )
            self._pending_utterance = (
                replace(utterance, start_s=previous.start_s) if previous and is_continuation else utterance
            )
            self._pending_question = None
            return
        take, voice = self._capture.extract_take(utterance.start_s, utterance.end_s), self._options.voice
        if question := self._get_open_question():
            request_plan = partial(
                self._learner.reply,
                question,
                take.samples,
                rate_hz=take.rate_hz,
                voice=voice,
                learn=self._options.should_learn,
            )
        else:
            request_plan = partial(self.uplink.live.plan, take.samples, take.rate_hz, voice)
        understood = self._request_and_execute(
            request_plan, utterance.end_s, may_move=utterance.is_push_to_talk
        )
        self._pending_utterance = None
        if self._options.should_learn and not (understood or question) and self._is_unknown_speech(take):
            self._pending_utterance = utterance
            self._reporter.emit_event(
                "note", f"To teach it that, show it within {CONFIG.demonstration_window_s} s."
            )

    def _is_unknown_speech(self, take: Take) -> bool:
        """Return whether the speech itself failed. If the scene did, a demonstration teaches nothing."""
        try:
            return self._learner.understand(take.samples, rate_hz=take.rate_hz).status != Status.UNDERSTOOD
        except ShowsayError as error:
            return isinstance(error, UntaughtError)

    def _overlaps_handling(self, utterance: Utterance) -> bool:
        return (
            self.uplink.last_handling.end_s > utterance.start_s + CONFIG.onset_duration_s
            and self.uplink.last_handling.start_s < utterance.end_s
        )

    def _update_demonstration(self, now_s: float) -> None:
        """Teach the pending utterance once its movement has ended, or discard it on timeout."""
        if not (utterance := self._pending_utterance):
            return
        handling_start_s, handling_end_s = self.uplink.last_handling
        if (
            handling_end_s < utterance.start_s + CONFIG.onset_duration_s
            or handling_start_s > utterance.end_s + CONFIG.demonstration_window_s
        ):
            if self.uplink.last_frame_time_s > utterance.end_s + CONFIG.demonstration_window_s:
                self._pending_utterance = None
            return
        start_s = min(utterance.start_s, handling_start_s - CONFIG.margin_s)
        if now_s - start_s > MAX_TAKE_DURATION_S:
            self._pending_utterance = None
            self._reporter.emit_event(
                "note", f"That demonstration was longer than the {MAX_TAKE_DURATION_S} s limit."
            )
        elif (
            min(self.uplink.last_frame_time_s, now_s) > handling_end_s + CONFIG.rest_duration_s
            and not self._detector.is_active
        ):
            self._pending_utterance = self._pending_question = None
            self._reporter.emit_event("shown", "It was shown something, and is learning.")
            self._teacher.submit(
                self._capture.extract_take(start_s, max(utterance.end_s, handling_end_s + CONFIG.margin_s))
            )

    def _get_open_question(self) -> Plan | None:
        """Return the unexpired question. Replies are planned in its scene, so handling invalidates it."""
        plan, asked_s = self._pending_question or (None, -inf)
        is_scene_unchanged = self.uplink.last_handling.end_s < asked_s
        return plan if is_scene_unchanged and time.monotonic() < asked_s + CONFIG.reply_timeout_s else None

    def _request_and_execute(
        self, request_plan: Callable[[], Plan], request_time_s: float, *, may_move: bool
    ) -> bool:
        """Request, report and possibly execute a plan. Return whether the command was understood."""
        self._pending_question = None
        self._keyboard.pressed.clear()
        try:
            plan = self._request_with_retries(request_plan)
        except ShowsayError as error:
            self._reporter.emit_event("note", str(error))
            return False
        self._reporter.report_plan(plan, time.monotonic() - request_time_s)
        if plan.wav:
            self._play_speech(plan.wav)
        if plan.question:
            self._pending_question = plan, time.monotonic()
        if plan.status == Status.UNDERSTOOD and plan.path is not None and self._options.robot:
            self._execute_plan(
                plan,
                self._options.robot,
                request_time_s + CONFIG.authorization_window_s if may_move else -inf,
            )
        return plan.status == Status.UNDERSTOOD

    def _request_with_retries(self, request_plan: Callable[[], Plan]) -> Plan:
        """Retry until the server is reachable. This is safe because planning moves nothing."""

        def wait_for_retry(error: UnreachableError, failure_count: int) -> bool:
            if failure_count == 1:
                self._reporter.emit_event("note", f"{error} The command is queued, and will be retried.")
            self.uplink.raise_if_failed()
            time.sleep(CONFIG.retry_interval_s)
            return True

        return retry_while_unreachable(request_plan, wait_for_retry)

    def _play_speech(self, wav: bytes) -> None:
        if not self._loudspeaker:
            return
        try:
            self._loudspeaker.play(read_audio(BytesIO(wav)), RATE_HZ)
        except ShowsayError as error:
            self._loudspeaker = None
            self._reporter.emit_event("note", f"{error} From now on it only prints what it says.")
        if self._options.hands_free:
            self._muted_until_s = time.monotonic() + CONFIG.echo_duration_s

    def _execute_plan(self, plan: Plan, robot: StrPath, authorized_until_s: float) -> None:
        def confirm(description: str) -> bool:
            if self._keyboard.pressed.is_set() or time.monotonic() > authorized_until_s:
                self._keyboard.clear()
                self._reporter.emit_event("confirm", f"Press y to move: {description}.")
                if self._keyboard.read_key(CONFIG.confirmation_timeout_s) != "y":
                    return False
                self._keyboard.clear()
            self._reporter.emit_event("moving", f"Moving: {description}. Any key stops it.")
            return True

        try:
            outcome = carry_out(
                plan,
                robot,
                confirm=confirm,
                stop=self._keyboard.pressed,
                live=self.uplink.live,
                film=self._options.film,
            )
            self._reporter.emit_event("move", outcome.words, vars(outcome))
        except ShowsayError as error:
            self._reporter.emit_event(
                "move", f"The robot will not move. {error}", {"result": "refused", "reason": str(error)}
            )
        self._keyboard.clear()
        self._muted_until_s = time.monotonic()

    def _on_connection_change(self, is_connected: bool) -> None:
        if not is_connected:
            self._keyboard.pressed.set()  # stops a move
        message = "The server is back." if is_connected else "The server is lost. Trying again."
        self._reporter.emit_event("link", message, {"connected": is_connected})
