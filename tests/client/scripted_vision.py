"""ptmove and its workers, with a vision service that answers every recording with a given scene."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import replace
from tempfile import TemporaryDirectory

import grpc
import numpy as np

from showsay.rpc import converters
from showsay.rpc.server.embedded import EmbeddedServices
from showsay.scene import Scene, Track
from showsay.v1 import vision_pb2, vision_pb2_grpc

TIMES_S = np.arange(11) / 10
# A camera 1 m above the table that looks straight down.
TABLE_TO_CAMERA = np.array([[1.0, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 1], [0, 0, 0, 1]])


def build_track(track_id, start_m, displacement_m=(0, 0, 0), **attributes):
    progress = np.clip(2 * TIMES_S - 0.5, 0, 1)[:, None]
    return Track(track_id, TIMES_S, np.add(start_m, progress * displacement_m), **attributes)


def build_scene(*tracks, **attributes):
    return Scene(tracks, "camera", TABLE_TO_CAMERA, **attributes)


class ScriptedVision(vision_pb2_grpc.VisionServiceServicer):
    def __init__(self):
        self.scene = build_scene()
        self.requests = []

    def TrackObjects(self, request_iterator, context):
        self.requests = list(request_iterator)
        scene = self.scene if self.requests[0].with_contours else replace(self.scene, contours=())
        return vision_pb2.TrackObjectsResponse(scene=converters.scene_to_proto(scene))


@contextmanager
def serve_with_vision(home, vision):
    """Yield the address of a ptmove that calls the servicer `vision`."""
    server = grpc.server(ThreadPoolExecutor(2))
    vision_pb2_grpc.add_VisionServiceServicer_to_server(vision, server)
    directory = TemporaryDirectory(dir="/tmp")  # a socket's path is limited to about 100 bytes
    vision_address = f"unix:{directory.name}/vision"
    server.add_insecure_port(vision_address)
    server.start()

    class Services(EmbeddedServices):
        def resolve_address(self, service):
            return vision_address if service == "vision" else super().resolve_address(service)

    try:
        with directory, closing(Services(home)) as services:
            yield services.resolve_address("ptmove")
    finally:
        server.stop(0)
