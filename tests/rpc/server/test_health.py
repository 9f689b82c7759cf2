from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from testing.service_processes import start_workers


def test_concurrent_cancelled_health_watches_do_not_hang_a_server(tmp_path):
    with (
        start_workers(tmp_path, "agent") as (agent,),
        grpc.insecure_channel(agent.address, [("grpc.enable_http_proxy", 0)]) as channel,
        ThreadPoolExecutor(8) as pool,
    ):

        def watch_and_cancel(_):
            call = health_pb2_grpc.HealthStub(channel).Watch(health_pb2.HealthCheckRequest(), timeout=5)
            status = next(call).status
            call.cancel()
            return status

        assert set(pool.map(watch_and_cancel, range(200))) == {health_pb2.HealthCheckResponse.SERVING}
