"""The gRPC servicer of the motion service."""

from collections.abc import Iterator
from contextlib import ExitStack

import grpc

from showsay.domain.meaning import Event
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.rpc.model_cache import ModelCache
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.scene import Track
from showsay.v1 import motion_pb2 as pb
from showsay.v1 import motion_pb2_grpc
from showsay_motion.model_set import MotionModelSet, discover_motions_by_frame
from showsay_motion.planning.path_planner import plan_path
from showsay_motion.preprocessing.movement_detection import detect_movements
from showsay_motion.training.baum_welch import Demonstration
from showsay_motion.training.path_descriptors import describe_event


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, resources: ExitStack
) -> list[str]:
    """Add the servicer to `server`, and return the full names of the services added."""
    motion_pb2_grpc.add_MotionServiceServicer_to_server(MotionServicer(), server)
    return ["showsay.v1.MotionService"]


class MotionServicer(motion_pb2_grpc.MotionServiceServicer):
    def __init__(self) -> None:
        self._models = ModelCache(MotionModelSet.from_bytes)

    def TrainMotions(
        self, request_iterator: Iterator[pb.TrainMotionsRequest], context: grpc.ServicerContext
    ) -> pb.TrainMotionsResponse:
        first_request, requests = converters.peek_first(request_iterator)
        base = (
            self._models.get(first_request.base_model)
            if first_request.HasField("base_model")
            else MotionModelSet()
        )
        demonstrations = [
            Demonstration(
                converters.scene_from_proto(request.scene),
                list(map(converters.event_from_proto, request.events)),
            )
            for request in requests
        ]
        model_set = base.add_demonstrations(demonstrations, first_request.seed)
        motions = [
            pb.LearnedMotion(
                name=name,
                has_landmark=motion.has_landmark,
                coordinates=motion.template.coordinates,
                mean_path_m=motion.template.mean_path_m.ravel().tolist(),
                agreement=motion.agreement,
            )
            for name, motion in model_set.motions.items()
        ]
        return pb.TrainMotionsResponse(model=model_set.to_bytes(), motions=motions)

    def ClusterMotions(
        self, request_iterator: Iterator[pb.ClusterMotionsRequest], context: grpc.ServicerContext
    ) -> pb.ClusterMotionsResponse:
        first_request, requests = converters.peek_first(request_iterator)
        scenes = [converters.scene_from_proto(request.scene) for request in requests]
        events_by_scene = discover_motions_by_frame(scenes, first_request.key_prefix, first_request.seed)
        return pb.ClusterMotionsResponse(scenes=map(_events_to_proto, events_by_scene))

    def DescribePaths(
        self, request: pb.DescribePathsRequest, context: grpc.ServicerContext
    ) -> pb.DescribePathsResponse:
        if len(request.scenes) != len(request.events):
            raise BadInputError(
                f"Got {len(request.scenes)} scenes and {len(request.events)} events. Give one for each scene."
            )
        descriptors = (
            describe_event(converters.scene_from_proto(scene), converters.event_from_proto(event))
            for scene, event in zip(request.scenes, request.events, strict=True)
        )
        return pb.DescribePathsResponse(
            descriptors=[pb.PathDescriptor(features=descriptor.tolist()) for descriptor in descriptors]
        )

    def FindMovements(
        self, request: pb.FindMovementsRequest, context: grpc.ServicerContext
    ) -> pb.FindMovementsResponse:
        intervals = detect_movements(converters.scene_from_proto(request.scene))
        return pb.FindMovementsResponse(intervals=converters.intervals_to_proto(intervals))

    def RecognizeMotions(
        self, request: pb.RecognizeMotionsRequest, context: grpc.ServicerContext
    ) -> pb.RecognizeMotionsResponse:
        model_set = self._models.get(request.model) if request.HasField("model") else MotionModelSet()
        events_by_scene = model_set.recognize_scenes(list(map(converters.scene_from_proto, request.scenes)))
        return pb.RecognizeMotionsResponse(scenes=map(_events_to_proto, events_by_scene))

    def GeneratePath(
        self, request: pb.GeneratePathRequest, context: grpc.ServicerContext
    ) -> pb.GeneratePathResponse:
        scene, event = converters.scene_from_proto(request.scene), converters.event_from_proto(request.event)
        model_set, name = self._models.get(request.model), request.event.motion
        if name not in model_set.motions:
            raise BadInputError(f"The model has no motion {name!r}.")
        track_ids = {event.trajector_id, event.landmark_id or event.trajector_id}
        has_landmark = len(track_ids) == 2
        if has_landmark != model_set.motions[name].has_landmark:
            requirement = "takes no landmark" if has_landmark else "needs a landmark other than the trajector"
            raise BadInputError(f"The motion {name!r} {requirement}, but landmark_id is {event.landmark_id}.")
        if missing_ids := track_ids - {track.id for track in scene.tracks}:
            raise BadInputError(f"The scene has no tracks with the ids {sorted(missing_ids)}.")
        motion = model_set.find_plannable_motion(name, scene, has_landmark=has_landmark)
        if motion is None:
            return pb.GeneratePathResponse()
        plan = plan_path(motion.template, scene, event.trajector_id, event.landmark_id)
        path = converters.track_to_proto(Track(event.trajector_id, plan.times_s, plan.path_m))
        return pb.GeneratePathResponse(
            path=path, blocking_track_id=plan.blocked_by or 0, support_problem=plan.support_problem
        )


def _events_to_proto(events: list[Event]) -> pb.SceneEvents:
    return pb.SceneEvents(events=map(converters.event_to_proto, events))
