import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import grpc

from showsay.rpc.channel import open_channel
from showsay.v1 import ptmove_pb2 as pb
from showsay.v1 import ptmove_pb2_grpc


class FakePtmove(ptmove_pb2_grpc.PtmoveServiceServicer):
    def Teach(self, request, context):
        yield pb.TeachResponse()


def relay_then_disconnect(listener, port, packet_count):
    client_socket, _ = listener.accept()
    listener.shutdown(socket.SHUT_RDWR)
    with (
        client_socket,
        socket.create_connection(("127.0.0.1", port)) as server_socket,
        suppress(OSError, IndexError),
    ):
        for _ in range(packet_count):
            ready = select.select([client_socket, server_socket], [], [], 1)[0][0]
            (server_socket if ready is client_socket else client_socket).sendall(ready.recv(2**16))


def test_a_stream_fails_as_unavailable_at_any_disconnection_point():
    server = grpc.server(ThreadPoolExecutor(4))
    ptmove_pb2_grpc.add_PtmoveServiceServicer_to_server(FakePtmove(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    for packet_count in range(3, 20):
        with socket.create_server(("127.0.0.1", 0)) as listener:
            pool = ThreadPoolExecutor(2)
            pool.submit(relay_then_disconnect, listener, port, packet_count)
            stub = ptmove_pb2_grpc.PtmoveServiceStub(
                channel := open_channel(f"127.0.0.1:{listener.getsockname()[1]}")
            )
            teaching = pool.submit(lambda stub=stub: [list(stub.Teach(pb.TeachRequest())) for _ in range(99)])
            assert teaching.exception(10).code() is grpc.StatusCode.UNAVAILABLE
            channel.close()
    server.stop(0)
