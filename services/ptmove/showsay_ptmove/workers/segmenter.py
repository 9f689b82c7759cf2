"""The client of the segmenter worker."""

from collections.abc import Callable, Iterator, Sequence

from showsay.rpc.progress_stream import iter_responses
from showsay.v1.segmenter_pb2 import DiscoverWordsRequest
from showsay.v1.segmenter_pb2_grpc import SegmenterServiceStub
from showsay_ptmove.domain.word_discovery import Segment, SegmentationOptions
from showsay_ptmove.proto_conversion import segment_from_proto, segmentation_options_to_proto
from showsay_ptmove.workers.connection import AddressResolver, WorkerConnection


class SegmenterClient:
    """Speech features to word segments."""

    def __init__(self, resolve_address: AddressResolver) -> None:
        self._connection = WorkerConnection("segmenter", SegmenterServiceStub, resolve_address)

    def close(self) -> None:
        self._connection.close()

    def discover_words(
        self,
        recording_features: Sequence[Sequence[bytes]],
        options: SegmentationOptions,
        on_progress: Callable[[float], None],
    ) -> list[Segment]:
        """Return the segments of all recordings, ordered by recording and time.

        Args:
            recording_features: For each recording, what `SpeechClient.encode_stream` yielded.
            options: The method and its parameters.
            on_progress: Takes the completed fraction. If it raises, the call is canceled.
        """

        def generate_requests() -> Iterator[DiscoverWordsRequest]:
            yield DiscoverWordsRequest(options=segmentation_options_to_proto(options))
            for recording_index, chunks in enumerate(recording_features):
                for features in chunks:
                    yield DiscoverWordsRequest(recording_index=recording_index, features=features)

        with self._connection.open_stub() as stub:
            for response in iter_responses(stub.DiscoverWords(generate_requests())):
                on_progress(response.done)
        return [segment_from_proto(segment) for segment in response.segments]
