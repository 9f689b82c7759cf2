"""The client of the motion worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from showsay.domain.meaning import Event
from showsay.domain.time_span import Span
from showsay.rpc import converters
from showsay.scene import Scene, Track
from showsay.v1 import motion_pb2 as pb
from showsay.v1.common_pb2 import Model
from showsay.v1.motion_pb2_grpc import MotionServiceStub
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.domain.training_data import LearnedMotion, MotionExample, MotionTrainingResult
from showsay_ptmove.proto_conversion import span_from_proto
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection, merge_header


@dataclass(frozen=True, eq=False)
class GeneratedPath:
    """A planned path of the trajector's center, in the table's frame."""

    path: Track
    is_blocked: bool  # whether another object is at its end, or on top of the trajector
    support_problem: str = ""  # why the landmark would not hold the trajector


class MotionClient:
    """Tracks to motions, and motions to paths."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._connection = WorkerConnection("motion", MotionServiceStub, resolve_address)

    def close(self) -> None:
        self._connection.close()

    def find_movements(self, scene: Scene) -> list[Span]:
        """Return the intervals in which a track of `scene` moves."""
        with self._connection.open_stub() as stub:
            response = stub.FindMovements(pb.FindMovementsRequest(scene=converters.scene_to_proto(scene)))
        return [span_from_proto(interval) for interval in response.intervals]

    def recognize_motions(self, scenes: Sequence[Scene], model: ModelBlob | None) -> list[list[Event]]:
        """Return the events of each of `scenes`. Without a `model`, they say only which track moved."""
        messages = [converters.scene_to_proto(scene) for scene in scenes]
        response = self._connection.call_with_model(
            model,
            lambda stub, sent: stub.RecognizeMotions(pb.RecognizeMotionsRequest(model=sent, scenes=messages)),
        )
        return _events_from_proto(response.scenes)

    def cluster_motions(self, scenes: Sequence[Scene], key_prefix: str, seed: int) -> list[list[Event]]:
        """Return the events of each of `scenes`, whose motions are clusters keyed `key_prefix` + number."""
        requests = (
            pb.ClusterMotionsRequest(scene=converters.scene_to_proto(scene), key_prefix=key_prefix, seed=seed)
            for scene in scenes
        )
        with self._connection.open_stub() as stub:
            return _events_from_proto(stub.ClusterMotions(requests).scenes)

    def describe_paths(self, scenes: Sequence[Scene], events: Sequence[Event]) -> list[Sequence[float]]:
        """Return the descriptor of each of `scenes`, given its one of `events`."""
        request = pb.DescribePathsRequest(
            scenes=map(converters.scene_to_proto, scenes), events=map(converters.event_to_proto, events)
        )
        with self._connection.open_stub() as stub:
            return [list(descriptor.features) for descriptor in stub.DescribePaths(request).descriptors]

    def train_motions(
        self, examples: Sequence[MotionExample], *, seed: int, base: ModelBlob | None
    ) -> MotionTrainingResult:
        """Train a motion model on `examples`, or update `base` with them."""

        def call_train_motions(stub: MotionServiceStub, sent_base: Model | None) -> pb.TrainMotionsResponse:
            header = pb.TrainMotionsRequest(seed=seed, base_model=sent_base)
            return stub.TrainMotions(merge_header(header, map(_example_to_proto, examples)))

        response = self._connection.call_with_model(base, call_train_motions)
        motions = [
            LearnedMotion(
                motion.name,
                motion.has_landmark,
                motion.coordinates,
                tuple(motion.mean_path_m),
                motion.agreement,
            )
            for motion in response.motions
        ]
        return MotionTrainingResult(ModelBlob.from_bytes(response.model), motions)

    def generate_path(self, scene: Scene, event: Event, model: ModelBlob) -> GeneratedPath | None:
        """Plan `event` in `scene`. Returns None if the scene has depth and the motion was taught without."""

        def call_generate_path(stub: MotionServiceStub, sent: Model | None) -> pb.GeneratePathResponse:
            request = pb.GeneratePathRequest(
                model=sent, scene=converters.scene_to_proto(scene), event=converters.event_to_proto(event)
            )
            return stub.GeneratePath(request)

        response = self._connection.call_with_model(model, call_generate_path)
        if not response.HasField("path"):
            return None
        return GeneratedPath(
            converters.track_from_proto(response.path),
            is_blocked=response.blocking_track_id != 0,
            support_problem=response.support_problem,
        )


def _example_to_proto(example: MotionExample) -> pb.TrainMotionsRequest:
    return pb.TrainMotionsRequest(
        scene=converters.scene_to_proto(example.scene), events=map(converters.event_to_proto, example.events)
    )


def _events_from_proto(scenes: Iterable[pb.SceneEvents]) -> list[list[Event]]:
    return [[converters.event_from_proto(event) for event in scene.events] for scene in scenes]
