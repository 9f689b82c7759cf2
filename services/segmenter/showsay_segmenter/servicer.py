"""The gRPC servicer of the segmenter."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack

import grpc

from showsay.config.word_discovery import SEGMENTATION_METHODS
from showsay.domain.speech_features import SpeechFeatures
from showsay.rpc import converters
from showsay.rpc.progress_stream import stream_job
from showsay.rpc.server.grpc_server import ServiceContext
from showsay.v1 import segmenter_pb2 as pb
from showsay.v1 import segmenter_pb2_grpc
from showsay_segmenter.feature_stream import concatenate_chunks
from showsay_segmenter.word_discovery import WordSegment, discover_words


def register_servicers(
    server: grpc.Server, service_context: ServiceContext, resources: ExitStack
) -> list[str]:
    """Add the servicer to `server`, and return the full names of the services added."""
    segmenter_pb2_grpc.add_SegmenterServiceServicer_to_server(SegmenterServicer(), server)
    return ["showsay.v1.SegmenterService"]


class SegmenterServicer(segmenter_pb2_grpc.SegmenterServiceServicer):
    def DiscoverWords(
        self, request_iterator: Iterator[pb.DiscoverWordsRequest], context: grpc.ServicerContext
    ) -> Iterator[pb.DiscoverWordsResponse]:
        first_request, requests = converters.peek_first(request_iterator)
        options = first_request.options
        stream = concatenate_chunks(
            (request.recording_index, SpeechFeatures.from_bytes(request.features))
            for request in requests
            if request.features
        )

        def run_discovery(send: Callable[[pb.DiscoverWordsResponse], None]) -> pb.DiscoverWordsResponse:
            segments = discover_words(
                stream,
                method=options.method or SEGMENTATION_METHODS[0],
                word_count=options.words or None,
                seed=options.seed,
                on_progress=lambda fraction: send(pb.DiscoverWordsResponse(done=fraction)),
            )
            return pb.DiscoverWordsResponse(done=1, segments=map(_segment_to_proto, segments))

        return stream_job(run_discovery, context)


def _segment_to_proto(segment: WordSegment) -> pb.Segment:
    return pb.Segment(
        recording=segment.recording_index,
        start_s=segment.start_s,
        end_s=segment.end_s,
        word=segment.word_id,
        distance=segment.centroid_distance,
    )
