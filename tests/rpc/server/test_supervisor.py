import os
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from showsay import UnreachableError, connect
from testing.commands import start_server
from testing.polling import find_free_port, wait_until
from tests.conftest import run_cli

DIRECT_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@pytest.fixture(scope="module")
def server(word_lesson):
    with start_server(word_lesson.home, "--replicas", "translator=2") as status:
        yield status


def is_alive(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    return False


def test_every_service_is_healthy_and_supports_reflection(server):
    for service, addresses in server["addresses"].items():
        name = f"showsay.v1.{service.title()}Service"
        with grpc.insecure_channel(addresses[0], [("grpc.enable_http_proxy", 0)]) as channel:
            status = (
                health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=name)).status
            )
            assert status == health_pb2.HealthCheckResponse.SERVING
            assert name in ProtoReflectionDescriptorDatabase(channel).get_services()


def test_every_service_listens_on_loopback_only(server):
    sockets = [
        line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()
    ]
    for service, addresses in server["addresses"].items():
        for address in addresses + server["metrics"][service]:
            port = f":{int(address.split(':')[1]):04X}"
            hosts = [
                cells[1].removesuffix(port)
                for cells in sockets
                if cells[1].endswith(port) and cells[3] == "0A"
            ]
            assert hosts
            assert all(host.endswith("0100007F") for host in hosts)


def test_a_server_answers_as_the_embedded_learner_does_without_torch_in_the_client(server, word_lesson):
    home, test_rows = word_lesson.home, word_lesson.test_rows
    script = """
import sys, showsay
print(showsay.connect(sys.argv[1]).understand(sys.argv[2]).confidence, *sys.modules)
"""
    remote = subprocess.run(
        [sys.executable, "-c", script, server["address"], test_rows[0]["audio"]],
        capture_output=True,
        text=True,
        check=True,
    )
    confidence, *modules = remote.stdout.split()
    with connect(home=home) as learner:
        assert float(confidence) == pytest.approx(
            learner.understand(test_rows[0]["audio"]).confidence, abs=1e-3
        )
    assert not {"torch", "onnxruntime", "scipy", "showsay_ptmove"} & set(modules)


def test_every_replica_takes_calls_and_counts_them(server, word_lesson):
    with connect(server["address"]) as learner:
        for row in word_lesson.test_rows[:6]:
            learner.understand(row["audio"])
    for address in server["metrics"]["translator"]:
        assert (
            b'showsay_rpc_total{code="OK",method="RecognizeSpeech"'
            in DIRECT_OPENER.open(f"http://{address}/metrics").read()
        )
    metrics = DIRECT_OPENER.open(f"http://{server['metrics']['ptmove'][0]}/metrics").read().decode()
    assert sum(map(float, re.findall(r"^showsay_answers_total\S* (.*)", metrics, re.MULTILINE))) >= 6


def test_a_killed_worker_restarts_and_receives_the_model_again(server, word_lesson):
    with connect(server["address"]) as learner:
        before = learner.understand(word_lesson.test_rows[0]["audio"])
        for pid in server["pids"]["translator"]:
            os.kill(pid, signal.SIGKILL)
        assert (
            wait_until(lambda: learner.understand(word_lesson.test_rows[0]["audio"]), UnreachableError)
            == before
        )


def test_a_busy_port_is_an_error(server, tmp_path):
    second = run_cli("up", "--port", server["address"].split(":")[1], "--home", tmp_path, timeout=120)
    assert second.returncode == 1
    assert "Is the port in use?" in second.stderr


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_up(tmp_path, signal_number):
    with start_server(tmp_path) as status:
        status["process"].send_signal(signal_number)
        assert status["process"].wait(60) == (0 if signal_number == signal.SIGTERM else -signal_number)
        assert wait_until(lambda: not any(is_alive(pid) for pids in status["pids"].values() for pid in pids))


def test_an_unreachable_server_exits_with_status_3():
    result = run_cli("inspect", "--server", address := f"127.0.0.1:{find_free_port()}", "--json")
    assert (result.returncode, result.stdout) == (3, "")
    assert address in result.stderr
