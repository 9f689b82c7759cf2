"""The vision service over gRPC."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from itertools import islice

import grpc
import numpy as np

from showsay.arrays import Floats
from showsay.defaults import IMAGE_ENCODER
from showsay.errors import BadInputError
from showsay.rpc import converters
from showsay.rpc.model_cache import ModelCache
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.scene import Scene
from showsay.v1 import vision_pb2 as pb
from showsay.v1 import vision_pb2_grpc
from showsay_vision.appearance.classifier import DEFAULT_CLASSIFIER, AppearanceModel, train_classifier
from showsay_vision.appearance.clustering import discover_categories
from showsay_vision.appearance.embeddings import AppearanceEncoder
from showsay_vision.appearance.label_assignment import LabeledScene, WeakLabel
from showsay_vision.models.sam import load_sam
from showsay_vision.stills import SegmentedImage, find_objects, measure_masked_object
from showsay_vision.tracking.activity import find_active_intervals
from showsay_vision.tracking.tracker import track_objects


def register_servicers(server: grpc.Server, context: ServiceContext, resources: ExitStack) -> list[str]:
    """Add the service to `server`, and return its full name."""
    vision_pb2_grpc.add_VisionServiceServicer_to_server(VisionServicer(), server)
    return ["showsay.v1.VisionService"]


def prepare_models() -> None:
    """Download and convert the default networks."""
    _get_encoder(IMAGE_ENCODER).encode_views([])
    load_sam()


class VisionServicer(vision_pb2_grpc.VisionServiceServicer):
    def __init__(self) -> None:
        self._models = ModelCache(AppearanceModel.from_bytes)

    def DetectObjects(
        self, request: pb.DetectObjectsRequest, context: grpc.ServicerContext
    ) -> pb.DetectObjectsResponse:
        frame, camera = (
            converters.frame_from_proto(request.frame),
            converters.camera_from_proto(request.camera),
        )
        encoder = _select_encoder(request)
        if request.HasField("mask"):
            mask = converters.image_from_proto(request.mask) != 0
            scene = measure_masked_object(frame, camera, encoder, mask)
            segmented = SegmentedImage(scene, mask.astype(np.uint8), np.ones_like(mask))
        else:
            segmented = find_objects(frame, camera, encoder)
        return pb.DetectObjectsResponse(
            scene=converters.scene_to_proto(segmented.scene),
            track_ids=converters.image_to_proto(segmented.ids),
            table_mask=converters.image_to_proto(segmented.table_mask.astype(np.uint8)),
        )

    def TrackObjects(
        self, request_iterator: Iterator[pb.TrackObjectsRequest], context: grpc.ServicerContext
    ) -> pb.TrackObjectsResponse:
        first, requests = converters.peek_first(request_iterator)
        frames = (converters.frame_from_proto(request.frame) for request in requests)
        scene = track_objects(
            frames,
            converters.camera_from_proto(first.camera),
            _select_encoder(first),
            with_contours=first.with_contours,
        )
        return pb.TrackObjectsResponse(scene=converters.scene_to_proto(scene))

    def TrainAppearance(
        self, request_iterator: Iterator[pb.TrainAppearanceRequest], context: grpc.ServicerContext
    ) -> pb.TrainAppearanceResponse:
        first, requests = converters.peek_first(request_iterator)
        base_model = self._models.get(first.base_model) if first.HasField("base_model") else None
        scenes, labeled_scenes = [], []
        for request in requests:
            scenes.append(converters.scene_from_proto(request.scene))
            labels = [
                WeakLabel(assignment.label, np.array(assignment.track_probabilities))
                for assignment in request.label_assignments
            ]
            labeled_scenes.append(LabeledScene(_get_embeddings(scenes[-1]), labels))
        classifier = first.classifier or DEFAULT_CLASSIFIER
        model, beliefs = train_classifier(labeled_scenes, classifier, first.seed, base_model)
        return pb.TrainAppearanceResponse(
            model=model.to_bytes(), episodes=map(_build_classification_response, scenes, beliefs, strict=True)
        )

    def ClusterObjects(
        self, request_iterator: Iterator[pb.ClusterObjectsRequest], context: grpc.ServicerContext
    ) -> pb.ClusterObjectsResponse:
        first, requests = converters.peek_first(request_iterator)
        episodes = [
            (converters.scene_from_proto(request.scene), converters.beliefs_from_proto(request.beliefs))
            for request in requests
        ]
        embeddings = [views for scene, _ in episodes for views in _get_embeddings(scene)]
        known = [beliefs.get(track.id, {}) for scene, beliefs in episodes for track in scene.tracks]
        extended = iter(discover_categories(embeddings, known, first.key_prefix))
        return pb.ClusterObjectsResponse(
            episodes=[
                _build_classification_response(scene, list(islice(extended, len(scene.tracks))))
                for scene, _ in episodes
            ]
        )

    def FindActivity(
        self, request_iterator: Iterator[pb.FindActivityRequest], context: grpc.ServicerContext
    ) -> pb.FindActivityResponse:
        first, requests = converters.peek_first(request_iterator)
        frames = (converters.frame_from_proto(request.frame) for request in requests)
        intervals = find_active_intervals(frames, converters.camera_from_proto(first.camera))
        return pb.FindActivityResponse(intervals=converters.intervals_to_proto(intervals))

    def ClassifyObjects(
        self, request: pb.ClassifyObjectsRequest, context: grpc.ServicerContext
    ) -> pb.ClassifyObjectsResponse:
        scene = converters.scene_from_proto(request.scene)
        beliefs = self._models.get(request.model).classify_tracks(_get_embeddings(scene))
        return _build_classification_response(scene, beliefs)


@lru_cache(maxsize=4)
def _get_encoder(source: str) -> AppearanceEncoder:
    return AppearanceEncoder(source)


def _select_encoder(request: pb.DetectObjectsRequest | pb.TrackObjectsRequest) -> AppearanceEncoder | None:
    return None if request.without_embeddings else _get_encoder(request.encoder or IMAGE_ENCODER)


def _get_embeddings(scene: Scene) -> list[Floats]:
    embeddings = [track.looks for track in scene.tracks if track.looks is not None]
    if len(embeddings) < len(scene.tracks):
        raise BadInputError(
            f"Only {len(embeddings)} of the scene's {len(scene.tracks)} tracks have embeddings."
        )
    return embeddings


def _build_classification_response(
    scene: Scene, beliefs: Sequence[Mapping[str, float]]
) -> pb.ClassifyObjectsResponse:
    by_track_id = {track.id: names for track, names in zip(scene.tracks, beliefs, strict=True)}
    return pb.ClassifyObjectsResponse(beliefs=converters.beliefs_to_proto(by_track_id))
