"""Says what happened in a recording."""

from dataclasses import replace

from showsay.domain.meaning import MOTION, SCENE_ROLES, Reading
from showsay.errors import BadInputError
from showsay.v1.episode_pb2 import Sight
from showsay_ptmove.context import LearnerContext
from showsay_ptmove.domain.answers import Answer, Description
from showsay_ptmove.domain.geometry_checks import check_scene, load_taught_geometry
from showsay_ptmove.domain.label_normalization import is_time_series
from showsay_ptmove.domain.training_data import Evidence
from showsay_ptmove.inference.config import CONFIG
from showsay_ptmove.inference.object_naming import assign_roles, build_detections, infer_beliefs


def describe_scene(context: LearnerContext, visual_input: Sight) -> Description:
    """Return the most probable meaning of what `visual_input` shows.

    Raises:
        UntaughtError: The learner has no motion model.
        BadInputError: `visual_input` is neither a recording nor tracks.
    """
    registry = context.learner.registry
    model = context.learner.require_motion_model()
    if not is_time_series(visual_input):
        raise BadInputError("there is no video or tracks to describe")
    scene = context.perception.load_scene(visual_input, persist=False)
    beliefs = infer_beliefs(context, scene)
    detections = build_detections(scene, beliefs)
    if problem := check_scene(scene, load_taught_geometry(context.learner.models)):
        if problem.is_fatal:
            return Description(
                Answer.from_reading(None, problem.reason), scene.frame, list(detections.values())
            )
        scene = replace(scene, ambiguity=problem.reason)
    (keyed_events,) = context.workers.motion.recognize_motions([scene], model)
    named_events = [
        replace(event, motion=registry.get_name(MOTION, event.motion)) if event.motion else event
        for event in keyed_events
    ]
    no_labels = Reading({}, 0, frozenset(SCENE_ROLES))
    (grounding,) = context.workers.translator.ground_episodes([Evidence(no_labels, named_events, beliefs)])
    candidates = [candidate for candidate in grounding.interpretations if MOTION in candidate.reading.meaning]
    if sum(candidate.reading.probability for candidate in candidates) < CONFIG.min_known_motion_probability:
        reason = "The motion is like none that was taught." if named_events else "Nothing moved."
        answer = Answer.from_reading(None, scene.ambiguity or reason)
        return Description(answer, scene.frame, list(detections.values()))
    best = candidates[0]
    reason = scene.ambiguity
    if not reason and best.reading.open_roles:
        reason = f"The {' and the '.join(sorted(best.reading.open_roles))} could not be named."
    answer = Answer.from_reading(best.reading, reason)
    return Description(answer, scene.frame, list(detections.values()), assign_roles(best, detections))
