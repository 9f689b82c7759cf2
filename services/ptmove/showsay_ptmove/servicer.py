"""The entry point that `GrpcServer` loads: it opens the store and registers ptmove's services."""

from contextlib import ExitStack, closing

import grpc

from showsay.rpc.server.grpc_server import ServiceContext
from showsay.v1 import live_pb2_grpc, ptmove_pb2_grpc, review_pb2_grpc, upkeep_pb2_grpc
from showsay_ptmove.api.live_servicer import LiveServicer
from showsay_ptmove.api.metrics import STORE_FREE_BYTES
from showsay_ptmove.api.ptmove_servicer import PtmoveServicer
from showsay_ptmove.api.review_servicer import ReviewServicer
from showsay_ptmove.api.upkeep_servicer import UpkeepServicer
from showsay_ptmove.context import Resources
from showsay_ptmove.storage.blob_store import BlobStore
from showsay_ptmove.storage.database import Database
from showsay_ptmove.storage.feature_cache import FeatureCache
from showsay_ptmove.training.ingestion import Trainer
from showsay_ptmove.workers.clients import WorkerClients


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, exit_stack: ExitStack
) -> list[str]:
    """Add ptmove's services to `server`, and return their names. `exit_stack` closes what they open."""
    home = service_context.home
    database = exit_stack.enter_context(closing(Database(home)))
    workers = exit_stack.enter_context(closing(WorkerClients(service_context.resolve_address)))
    resources = Resources(database, BlobStore(home), FeatureCache(home), workers)
    trainer = exit_stack.enter_context(closing(Trainer(resources)))
    ptmove_pb2_grpc.add_PtmoveServiceServicer_to_server(PtmoveServicer(trainer), server)
    upkeep_pb2_grpc.add_UpkeepServiceServicer_to_server(UpkeepServicer(resources), server)
    live_pb2_grpc.add_LiveServiceServicer_to_server(LiveServicer(trainer), server)
    review_pb2_grpc.add_ReviewServiceServicer_to_server(ReviewServicer(trainer), server)
    STORE_FREE_BYTES.set_function(resources.blobs.get_free_bytes)
    return [f"showsay.v1.{name}Service" for name in ("Ptmove", "Upkeep", "Live", "Review")]
