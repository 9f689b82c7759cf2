import subprocess
import sys

import pytest
import yaml

from showsay.rpc import SERVICES, WORKERS
from tests.conftest import require_program, skip_missing
from tests.deploy import compose
from tests.deploy.namespaces import ISOLATED, PROGRAMS


@pytest.fixture(autouse=True)
def require_compose_without_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    if not compose.find_compose_command():
        skip_missing("Docker Compose")


def test_every_container_is_locked_down_and_only_ptmove_is_published_beyond_loopback():
    config = compose.load_config("--profile", "grafana")
    assert config["services"].keys() >= {*SERVICES, "console", "prometheus", "grafana"}
    for name, service in config["services"].items():
        assert service["read_only"]
        assert int(service["user"].split(":")[0])
        assert service["deploy"]["resources"]["limits"]["memory"]
        assert service["restart"] == "no" or service["healthcheck"]["test"]
        assert "docker.sock" not in str(service)
        assert name == "ptmove" or all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", []))
    for worker in map(config["services"].get, WORKERS):
        assert all(config["networks"][network].get("internal") for network in worker["networks"])
        assert not worker.keys() & {"ports", "container_name"}
        assert "store" not in [volume.get("source") for volume in worker["volumes"]]


def test_the_gpu_override_changes_torch_and_keeps_the_limits():
    speech = compose.load_config("-f", "compose.yaml", "-f", "deploy/gpu.yaml")["services"]["speech"]
    assert (speech["build"]["args"]["SERVICE"], speech["build"]["args"]["TORCH_BUILD"]) == ("speech", "")
    assert speech["deploy"]["resources"].keys() == {"limits", "reservations"}


def test_docker_accepts_the_stack_in_which_every_replica_has_an_address(monkeypatch):
    monkeypatch.setenv("COMPOSE", " ".join(compose.find_compose_command()))
    monkeypatch.setenv("SHOWSAY_IMAGES", "lab/showsay")
    merged = subprocess.check_output(compose.ROOT / "deploy/stack.sh")
    stack = yaml.safe_load(
        subprocess.check_output([require_program("docker"), "stack", "config", "-c", "-"], input=merged)
    )
    assert all(stack["services"][worker]["deploy"]["endpoint_mode"] == "dnsrr" for worker in WORKERS)
    assert all(service["image"] for service in stack["services"].values())
    assert [name for name, service in stack["services"].items() if service.get("ports")] == ["ptmove"]


def test_alert_rules_pass_their_promtool_tests():
    subprocess.run(
        [require_program("promtool"), "test", "rules", "deploy/prometheus/rules_test.yml"],
        cwd=compose.ROOT,
        check=True,
    )


def test_deployment_pairs_scales_survives_replica_loss_and_is_monitored():
    for name in PROGRAMS:
        require_program(name)
    if subprocess.run([*ISOLATED, "true"]).returncode:
        skip_missing("user namespaces")
    rehearsal = [*ISOLATED, sys.executable, "-m", "tests.deploy.rehearsal", "namespaces"]
    subprocess.run(rehearsal, cwd=compose.ROOT, check=True, timeout=400)
