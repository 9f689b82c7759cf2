"""From a spoken command and a scene to a planned path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from showsay.algorithms.track_outliers import find_outliers
from showsay.domain.meaning import MOTION, OBJECT, Beliefs, Event, Interpretation, Reading
from showsay.scene import Scene, Track
from showsay.v1.episode_pb2 import Audio, Sight
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Answer, Plan, Recognition
from showsay_ptmove.domain.geometry_checks import check_scene, is_on_table_at_zero, load_taught_geometry
from showsay_ptmove.domain.scene_geometry import TaughtGeometry
from showsay_ptmove.inference.concept_doubts import explain_unsettled_concepts
from showsay_ptmove.inference.config import CONFIG
from showsay_ptmove.inference.object_naming import assign_roles, build_detections, infer_beliefs, name_objects
from showsay_ptmove.inference.slot_verification import explain_unverified_slots, list_slot_roles
from showsay_ptmove.inference.speech_synthesis import list_spoken_roles


@dataclass(frozen=True)
class CommandPipeline:
    """The stages of one learner's response to a command. They raise `UntaughtError` for a missing model."""

    context: LearnerContext

    def recognize_speech(self, audio: Audio) -> Recognition:
        """Return the readings of `audio`, with concept names."""
        learner = self.context.learner
        model = learner.require_speech_model()
        speech = self.context.perception.encode_speech(audio)
        if speech.is_silent:
            return Recognition([], "No speech was heard.")
        recognized = self.context.workers.translator.recognize_speech(speech.features, model)
        if not recognized.readings:
            return Recognition([], "It sounds like nothing that was taught.")
        readings = [
            replace(reading, meaning=learner.registry.convert_keys_to_names(reading.meaning))
            for reading in recognized.readings
        ]
        if recognized.has_untaught_speech:
            return Recognition(
                readings, "Part of the utterance is unlike anything taught, and may change its meaning."
            )
        return Recognition(readings)

    def extract_initial_scene(self, visual_input: Sight) -> Scene:
        """Return the objects that are present at the start of `visual_input`."""
        scene = self.context.perception.track_objects(visual_input, CONFIG.scene_window_s)
        if visual_input.HasField("tracks"):
            scene = replace(scene, tracks=tuple(map(remove_initial_outliers, scene.tracks)))
        start_s = min((track.times_s[0] for track in scene.tracks), default=0)
        deadline_s = start_s + CONFIG.max_first_seen_delay_s
        return replace(scene, tracks=tuple(track for track in scene.tracks if track.times_s[0] < deadline_s))

    def plan_command(
        self, readings: Sequence[Reading], scene: Scene, rejected: Sequence[Interpretation] = ()
    ) -> Plan:
        """Plan the one of `readings` that best fits `scene`, excluding the `rejected` interpretations."""
        problem = check_scene(_crop_to_start(scene), load_taught_geometry(self.context.learner.models))
        if problem and problem.is_fatal:
            return Plan(Answer.from_reading(None, problem.reason), scene.frame)
        beliefs = infer_beliefs(self.context, scene)
        has_landmark = {
            concept.name: concept.has_landmark
            for concept in self.context.learner.concepts
            if concept.has_landmark is not None
        }
        resolution = self.context.workers.translator.resolve_command(
            readings, beliefs, has_landmark, rejected
        )
        if resolution.interpretation is None:
            return Plan(Answer.from_reading(None, resolution.reason), scene.frame)
        reasons = [resolution.reason, problem.reason if problem else ""]
        if list_slot_roles(meaning := resolution.interpretation.reading.meaning):
            reasons.append(explain_unverified_slots(meaning, list_spoken_roles(self.context, meaning)))
        if readings[0].probability < 1:  # a meaning that the user gave does not depend on a word
            reasons.append(
                explain_unsettled_concepts(resolution.interpretation.reading, self.context.learner.concepts)
            )
        reason = " ".join(filter(None, reasons))
        return self.plan_interpretation(resolution.interpretation, scene, reason, beliefs)

    def plan_interpretation(
        self, interpretation: Interpretation, scene: Scene, reason: str = "", beliefs: Beliefs | None = None
    ) -> Plan:
        """Plan the path of one interpretation.

        Args:
            interpretation: It has a motion and a trajector.
            scene: The scene whose tracks it refers to.
            reason: Any reason for doubt, which makes the plan unsure.
            beliefs: Those of `scene`, if they have been inferred already.
        """
        learner = self.context.learner
        event = Event(
            motion=learner.registry.get_key(MOTION, interpretation.reading.meaning[MOTION]),
            trajector_id=interpretation.trajector_id or 0,
            landmark_id=interpretation.landmark_id,
            probability=0,  # not read by path generation
        )
        generated = self.context.workers.motion.generate_path(
            add_taught_heights(scene, load_taught_geometry(learner.models)),
            event,
            learner.require_motion_model(),
        )
        if generated is None:
            reason = "That motion was taught only without depth, so it cannot be planned in space."
            return Plan(Answer.from_reading(None, reason), scene.frame)
        obstruction = generated.support_problem
        if generated.is_blocked:
            obstruction = "Another object is in the way, or the object does not fit."
        detections = build_detections(scene, beliefs or infer_beliefs(self.context, scene))
        return Plan(
            Answer.from_reading(interpretation.reading, f"{obstruction} {reason}".strip()),
            scene.frame,
            objects=assign_roles(interpretation, detections),
            path=replace(generated.path, positions_m=scene.to_user_frame(generated.path.positions_m)),
            interpretation=None if obstruction else interpretation,
        )

    def identify_object(self, question: Reading, visual_input: Sight, scene: Scene) -> Plan:
        """Answer "what is this?" about the only object in view, or else the one that is moved.

        Args:
            question: The reading of the question.
            visual_input: Tracked to its end if `scene` has several objects.
            scene: Its initial scene.
        """
        candidate_ids = [track.id for track in scene.tracks]
        ambiguity = ""
        if len(candidate_ids) > 1 and not visual_input.HasField("still"):
            scene = self.context.perception.load_scene(visual_input, persist=False)
            (events,) = self.context.workers.motion.recognize_motions([scene], None)
            candidate_ids = list({event.trajector_id for event in events}) or candidate_ids
            ambiguity = scene.ambiguity
        if not candidate_ids:
            return Plan(Answer.from_reading(None, "No object is in view."), scene.frame)
        if len(candidate_ids) > 1:
            reason = ambiguity or "Move the object that you mean, or show it alone."
            return Plan(Answer.from_reading(question, reason), scene.frame)
        detection = name_objects(self.context, scene)[candidate_ids[0]]
        if detection.name:
            meaning = {**question.meaning, OBJECT: detection.name}
            answer = Answer.from_reading(
                Reading(meaning, question.probability * detection.confidence), ambiguity
            )
        else:
            answer = Answer.from_reading(question, "It is like no object that was taught.")
        return Plan(answer, scene.frame, objects={OBJECT: detection})


def remove_initial_outliers(track: Track) -> Track:
    """Return `track` from its first reliable sample, which is judged without any later movement."""
    count = max(int(np.searchsorted(track.times_s, track.times_s[0] + CONFIG.scene_window_s)), 3)
    positions_m = track.positions_m[:count]
    first = int(find_outliers(track.times_s[:count], positions_m, positions_m[0]).argmin())
    return replace(track, times_s=track.times_s[first:], positions_m=track.positions_m[first:])


def add_taught_heights(scene: Scene, taught: TaughtGeometry) -> Scene:
    """Give a height to each object of unknown size that is above where it stood when it was taught.

    Its position alone cannot tell a held object from a tall one.
    """

    def add_height(track: Track) -> Track:
        resting_m = taught.find_resting_height_m(track.name) if track.name and not track.height_m else None
        if resting_m is None or resting_m <= 0 or not is_on_table_at_zero(np.array(resting_m)):
            return track
        is_raised = track.positions_m[0, 2] > resting_m + CONFIG.min_held_height_m
        return replace(track, height_m=2 * resting_m) if is_raised else track

    return replace(scene, tracks=tuple(map(add_height, scene.tracks))) if scene.frame == "tracks" else scene


def _crop_to_start(scene: Scene) -> Scene:
    tracks = (
        replace(track, times_s=track.times_s[:1], positions_m=track.positions_m[:1]) for track in scene.tracks
    )
    return replace(scene, tracks=tuple(tracks))
