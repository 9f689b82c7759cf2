"""Applies the dialogue policy to commands and replies, stores questions, and teaches confirmed commands."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

from google.protobuf.message import DecodeError

from showsay.domain.meaning import OBJECT, QUESTION, WHAT, Interpretation, Status
from showsay.errors import BadInputError, MissingContentError
from showsay.scene import Scene
from showsay.v1.episode_pb2 import Audio, File, Sight
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import PendingQuestion, Plan
from showsay_ptmove.domain.label_normalization import build_command_episode
from showsay_ptmove.domain.speech import Voice
from showsay_ptmove.inference.clarification import decide_reply, is_keyword
from showsay_ptmove.inference.command_pipeline import CommandPipeline
from showsay_ptmove.inference.config import CONFIG
from showsay_ptmove.inference.object_naming import summarize_scene
from showsay_ptmove.inference.speech_synthesis import synthesize_speech
from showsay_ptmove.storage import records
from showsay_ptmove.training.ingestion import Trainer


@dataclass(frozen=True)
class Observation:
    """A command's visual input, and the objects at its start."""

    visual_input: Sight
    scene: Scene


@dataclass(frozen=True)
class ReplyResult:
    """The plan after a reply, which may hold another question."""

    plan: Plan
    episode_id: str | None = None  # set if the command was taught as an episode


class Dialogue:
    """One learner's side of a conversation. Its methods raise `UntaughtError` for a missing model."""

    def __init__(self, context: LearnerContext, trainer: Trainer, voice: Voice) -> None:
        self._context = context
        self._trainer = trainer
        self._voice = voice
        self._pipeline = CommandPipeline(context)

    def handle_command(self, command: Audio, visual_input: Sight) -> Plan:
        """Plan a spoken `command` in the initial scene of `visual_input`."""
        self._context.learner.require_speech_model()
        if not visual_input.WhichOneof("kind"):
            raise BadInputError("there is no scene. Give tracks, video or an image")
        return self.handle_observed_command(
            command, lambda: Observation(visual_input, self._pipeline.extract_initial_scene(visual_input))
        )

    def handle_observed_command(self, command: Audio, observe: Callable[[], Observation]) -> Plan:
        """Plan a spoken `command` in the scene from `observe`, which runs while the speech is recognized."""
        self._context.learner.require_speech_model()
        with ThreadPoolExecutor(1) as pool:
            pending_recognition = pool.submit(self._pipeline.recognize_speech, command)
            observation = observe()
            recognition = pending_recognition.result()
        scene = observation.scene
        if is_keyword(recognition.readings, QUESTION, WHAT, min_probability=0):
            plan = self._pipeline.identify_object(recognition.readings[0], observation.visual_input, scene)
            if plan.answer.status is not Status.UNDERSTOOD or plan.answer.reading is None:
                return plan
            meaning = {OBJECT: plan.answer.reading.meaning[OBJECT]}
            return replace(plan, speech=synthesize_speech(self._context, meaning, self._voice))
        self._context.learner.require_motion_model()
        if observation.visual_input.still.HasField("mask"):
            raise BadInputError("a mask hides the rest of the scene, so no path can be planned. Leave it out")
        if not recognition.readings:
            return Plan(recognition.answer, scene.frame)
        plan = self._pipeline.plan_command(recognition.readings, scene)
        if plan.answer.status is Status.UNSURE and not plan.answer.reason:
            plan = replace(plan, answer=replace(plan.answer, reason=recognition.reason))
        return self._attach_scene(self._ask_if_unsure(plan, command, scene, rejected=()), scene)

    def handle_reply(self, question_id: str, reply: Audio | bool, *, learn: bool) -> ReplyResult:
        """Answer a question.

        Args:
            question_id: From an unsure plan.
            reply: Yes, no, or an utterance.
            learn: Whether a confirmed or corrected command is taught as an episode.

        Raises:
            BadInputError: The question is unknown or has expired.
        """
        question = self._load_question(question_id)
        decision = decide_reply(self._pipeline, question, reply)
        plan, episode_id = decision.plan, None
        if not decision.is_confirmed:
            plan = self._ask_if_unsure(plan, decision.command, question.scene, decision.rejected)
        elif learn and plan.answer.reading is not None:
            episode = build_command_episode(decision.command, plan.answer.reading.meaning)
            episode_id = self._trainer.teach_lesson(question.learner_name, [episode]).episode_ids[0]
        return ReplyResult(self._attach_scene(plan, question.scene), episode_id)

    def _attach_scene(self, plan: Plan, scene: Scene) -> Plan:
        return plan if plan.path is None else replace(plan, scene=summarize_scene(self._context, scene))

    def _ask_if_unsure(
        self, plan: Plan, command: Audio, scene: Scene, rejected: Sequence[Interpretation]
    ) -> Plan:
        """If confirmation would settle `plan`, store a question, and add its id and its speech."""
        if plan.answer.status is not Status.UNSURE or plan.interpretation is None:
            return plan
        blobs = self._context.resources.blobs
        question = PendingQuestion(
            learner_name=self._context.learner.name,
            asked_at_s=time.time(),
            command=blobs.add_inline_files(command),
            scene=scene,
            proposed=plan.interpretation,
            rejected=rejected,
        )
        return replace(
            plan,
            question_id=blobs.add_bytes(records.encode_question(question)),
            speech=synthesize_speech(self._context, plan.interpretation.reading.meaning, self._voice),
        )

    def _load_question(self, question_id: str) -> PendingQuestion:
        learner_name = self._context.learner.name
        try:
            question = records.decode_question(
                self._context.resources.blobs.read_bytes(File(sha256=question_id))
            )
        except BadInputError, MissingContentError, DecodeError:
            question = None
        if question is None or question.learner_name != learner_name:
            raise BadInputError(
                f'The learner "{learner_name}" has no open question {question_id[:12]!r}. Repeat the command.'
            )
        age_s = time.time() - question.asked_at_s
        if age_s > CONFIG.question_timeout_s:
            raise BadInputError(
                f"Question {question_id[:12]!r} expired: age {age_s:.0f} s exceeds"
                f" {CONFIG.question_timeout_s} s. Repeat the command."
            )
        return question
