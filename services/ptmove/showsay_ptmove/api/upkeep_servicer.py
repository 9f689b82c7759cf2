"""UpkeepService. upkeep.proto documents each call."""

import hashlib
import time
from collections.abc import Iterator
from importlib.metadata import version

import grpc

from showsay import defaults
from showsay.rpc import converters
from showsay.v1 import upkeep_pb2 as pb
from showsay.v1 import upkeep_pb2_grpc
from showsay_ptmove.context import Resources
from showsay_ptmove.storage.archive import stream_archive
from showsay_ptmove.storage.archive_import import import_learner
from showsay_ptmove.storage.integrity import check_store

_MAX_REPORTED_PROBLEMS = 100


class UpkeepServicer(upkeep_pb2_grpc.UpkeepServiceServicer):
    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._database = resources.database
        self._blobs = resources.blobs

    def ExportLearner(
        self, request: pb.ExportLearnerRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.ExportLearnerResponse]:
        snapshot = self._database.create_snapshot(request.learner or defaults.LEARNER)
        hasher = hashlib.sha256()
        for chunk in stream_archive(snapshot, self._blobs):
            hasher.update(chunk)
            yield pb.ExportLearnerResponse(piece=chunk)
        yield pb.ExportLearnerResponse(sha256=hasher.hexdigest(), episodes=len(snapshot.episodes))

    def ImportLearner(
        self, request_iterator: Iterator[pb.ImportLearnerRequest], context: grpc.ServicerContext
    ) -> pb.ImportLearnerResponse:
        header, requests = converters.peek_first(request_iterator)
        chunks = (request.piece for request in requests)
        learner_name = header.learner or defaults.LEARNER
        episode_count = import_learner(learner_name, chunks, header.settings, self._database, self._blobs)
        return pb.ImportLearnerResponse(episodes=episode_count)

    def DescribeServer(
        self, request: pb.DescribeServerRequest, context: grpc.ServicerContext
    ) -> pb.DescribeServerResponse:
        response = pb.DescribeServerResponse(version=version("showsay"), time_s=time.time())
        for worker, replicas in self._resources.workers.probe_health().items():
            response.workers[worker] = any(replicas.values())
            for address, is_serving in replicas.items():
                response.replicas.add(worker=worker, address=address, serving=is_serving)
        return response

    def CheckEncoders(
        self, request: pb.CheckEncodersRequest, context: grpc.ServicerContext
    ) -> pb.CheckEncodersResponse:
        settings = self._database.load_learner(request.learner or defaults.LEARNER).settings
        return pb.CheckEncodersResponse(problems=self._resources.create_perception(settings).check_encoders())

    def CheckStore(
        self, request: pb.CheckStoreRequest, context: grpc.ServicerContext
    ) -> pb.CheckStoreResponse:
        report = check_store(self._database, self._blobs, context.is_active)
        return pb.CheckStoreResponse(
            episodes=report.episode_count,
            files=report.file_count,
            free_bytes=self._blobs.get_free_bytes(),
            problems=report.problems[:_MAX_REPORTED_PROBLEMS],
        )
