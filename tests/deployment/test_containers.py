from showsay.deployment.load_metrics import find_busiest_worker
from testing.commands import run_json_command
from tests.conftest import run_cli
from tests.golden.commands import assert_released_keys


def test_status_counts_health_and_names_the_busiest_worker(engine):
    for service in "ptmove", "speech", "translator", "prometheus":
        engine.add_container(service)
    engine.add_container("translator", 2, "unhealthy")
    engine.add_container("translator", project="another")
    engine.loads = {"ptmove": 9, "speech": 2.5, "translator": 0.4}
    (status,) = run_json_command("status")
    assert_released_keys("status", status)
    assert {"service": "translator", "replicas": 2, "healthy": 1, "load": 0.4} in status["services"]
    assert status["most_worth_scaling"] == "speech"
    assert "showsay scale speech=2" in run_cli("status").stdout


def test_no_worker_is_busiest_when_all_workers_are_idle():
    assert find_busiest_worker({"ptmove": 1, "speech": 0}) is None


def test_scale_clones_a_replica_with_the_service_alias_and_removes_unhealthy_ones_first(engine):
    engine.add_container("translator", health="unhealthy")
    engine.add_container("translator", 2)
    assert run_json_command("scale", "translator=3", "--wait", 0) == [
        {"service": "translator", "replicas": 3, "healthy": 2}
    ]
    clone = engine.containers["showsay-translator-3"]
    assert "translator" in clone["NetworkSettings"]["Networks"]["showsay_inside"]["Aliases"]
    assert (clone["HostConfig"], clone["Config"]["Hostname"]) == ({"ReadonlyRootfs": True}, "")
    (scaled,) = run_json_command("scale", "translator=1")
    assert_released_keys("scale", scaled)
    assert scaled["healthy"] == 1
    assert list(engine.containers) == ["showsay-translator-2"]


def test_a_swarm_service_is_scaled(engine):
    spec = {
        "Name": "showsay_speech",
        "Mode": {"Replicated": {"Replicas": 1}},
        "TaskTemplate": {"ContainerSpec": {"Image": "i"}},
    }
    engine.services["s"] = {"ID": "s", "Version": {"Index": 1}, "Spec": spec}
    assert run_json_command("scale", "speech=4") == [{"service": "speech", "replicas": 4, "healthy": 4}]


def test_scaling_ptmove_is_rejected():
    assert run_cli("scale", "ptmove=2").returncode == 2


def test_status_without_a_project_suggests_compose_up():
    assert "docker compose up" in run_cli("status").stderr


def test_status_without_an_engine_exits_with_status_3(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    result = run_cli("status", "--json")
    assert (result.returncode, result.stdout, "No Docker engine" in result.stderr) == (3, "", True)
