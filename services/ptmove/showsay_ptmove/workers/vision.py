"""The client of the vision worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from showsay.arrays import Bools, Pixels
from showsay.domain.meaning import Beliefs
from showsay.domain.time_span import Span
from showsay.errors import error_context
from showsay.rpc import converters
from showsay.rpc.error_mapping import capture_request_errors
from showsay.scene import Camera, Frame, Scene
from showsay.v1 import vision_pb2 as pb
from showsay.v1.common_pb2 import LabelAssignment, Model
from showsay.v1.vision_pb2_grpc import VisionServiceStub
from showsay_ptmove.domain.learner_state import ModelBlob
from showsay_ptmove.domain.training_data import AppearanceExample, AppearanceTrainingResult
from showsay_ptmove.proto_conversion import span_from_proto
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection, merge_header


@dataclass(frozen=True, eq=False)
class SegmentedFrame:
    """The objects of one frame."""

    scene: Scene
    track_id_image: Pixels  # (H, W); 0 is no object
    table_mask: Bools  # (H, W) the table and its objects


class VisionClient:
    """Frames to tracks, and tracks to object names."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._connection = WorkerConnection("vision", VisionServiceStub, resolve_address)

    def close(self) -> None:
        self._connection.close()

    def detect_objects(
        self, frame: Frame, camera: Camera, mask: Bools | None, *, encoder: str, with_embeddings: bool
    ) -> SegmentedFrame:
        """Return the objects of `frame`, or only the one under `mask`, optionally embedded by `encoder`."""
        request = pb.DetectObjectsRequest(
            mask=None if mask is None else converters.image_to_proto(mask.astype(np.uint8)),
            encoder=encoder,
            without_embeddings=not with_embeddings,
        )
        with self._connection.open_stub() as stub:
            response = stub.DetectObjects(converters.fill_frame_request(request, frame, camera))
        return SegmentedFrame(
            converters.scene_from_proto(response.scene),
            converters.image_from_proto(response.track_ids),
            converters.image_from_proto(response.table_mask) > 0,
        )

    def track_objects(
        self,
        frames: Iterable[tuple[Frame, Camera]],
        source_name: str,
        *,
        encoder: str,
        with_embeddings: bool,
        with_contours: bool,
    ) -> Scene:
        """Return the tracks of a recording.

        Args:
            frames: Decoded as they are sent.
            source_name: Prefixes the message if the worker rejects the frames.
            encoder: The image encoder; empty for the default.
            with_embeddings: Whether to run it on each object.
            with_contours: Whether to fill the scene's mask contours.
        """

        def build_request(frame: Frame, camera: Camera) -> pb.TrackObjectsRequest:
            request = pb.TrackObjectsRequest(
                encoder=encoder, with_contours=with_contours, without_embeddings=not with_embeddings
            )
            return converters.fill_frame_request(request, frame, camera)

        requests = (build_request(frame, camera) for frame, camera in frames)
        with (
            capture_request_errors(requests) as stream,
            error_context(source_name),
            self._connection.open_stub() as stub,
        ):
            response = stub.TrackObjects(stream)
        return converters.scene_from_proto(response.scene)

    def find_activity(self, frames: Iterable[tuple[Frame, Camera]], source_name: str) -> list[Span]:
        """Return the intervals of `frames` in which something moves. `source_name` prefixes errors."""
        requests = (
            converters.fill_frame_request(pb.FindActivityRequest(), frame, camera) for frame, camera in frames
        )
        with (
            capture_request_errors(requests) as stream,
            error_context(source_name),
            self._connection.open_stub() as stub,
        ):
            response = stub.FindActivity(stream)
        return [span_from_proto(interval) for interval in response.intervals]

    def classify_objects(self, scene: Scene, model: ModelBlob) -> Beliefs:
        """Return each track's distribution over the object keys of an appearance `model`."""
        scene_message = converters.scene_to_proto(scene)
        response = self._connection.call_with_model(
            model,
            lambda stub, sent: stub.ClassifyObjects(
                pb.ClassifyObjectsRequest(model=sent, scene=scene_message)
            ),
        )
        return converters.beliefs_from_proto(response.beliefs)

    def cluster_objects(
        self, scenes: Sequence[Scene], beliefs: Sequence[Beliefs], key_prefix: str
    ) -> list[Beliefs]:
        """Return each scene's `beliefs`, with its unnamed tracks in clusters keyed `key_prefix` + number."""
        requests = (
            pb.ClusterObjectsRequest(
                scene=converters.scene_to_proto(scene),
                beliefs=converters.beliefs_to_proto(scene_beliefs),
                key_prefix=key_prefix,
            )
            for scene, scene_beliefs in zip(scenes, beliefs, strict=True)
        )
        with self._connection.open_stub() as stub:
            response = stub.ClusterObjects(requests)
        return [converters.beliefs_from_proto(episode.beliefs) for episode in response.episodes]

    def train_appearance(
        self, examples: Sequence[AppearanceExample], *, classifier: str, seed: int, base: ModelBlob | None
    ) -> AppearanceTrainingResult:
        """Train an appearance model on `examples`, or update `base` with them."""

        def call_train_appearance(
            stub: VisionServiceStub, sent_base: Model | None
        ) -> pb.TrainAppearanceResponse:
            header = pb.TrainAppearanceRequest(classifier=classifier, seed=seed, base_model=sent_base)
            return stub.TrainAppearance(merge_header(header, map(_example_to_proto, examples)))

        response = self._connection.call_with_model(base, call_train_appearance)
        beliefs = [converters.beliefs_from_proto(episode.beliefs) for episode in response.episodes]
        return AppearanceTrainingResult(ModelBlob.from_bytes(response.model), beliefs)


def _example_to_proto(example: AppearanceExample) -> pb.TrainAppearanceRequest:
    assignments = [
        LabelAssignment(label=assignment.label, track_probabilities=assignment.track_probabilities)
        for assignment in example.label_assignments
    ]
    return pb.TrainAppearanceRequest(
        scene=converters.scene_to_proto(example.scene), label_assignments=assignments
    )
