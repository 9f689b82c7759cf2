"""An end-to-end run of compose.yaml: start, pair, teach, scale under load, kill replicas, monitor, revoke.

python -m tests.deploy.rehearsal namespaces|docker
"""

import json
import sys
import tempfile
import time
import warnings
from pathlib import Path

import pytest
import requests

from showsay import UnreachableError, connect
from showsay.deployment.load_metrics import fetch_service_loads
from showsay.errors import UnpairedError
from showsay.rpc import SERVICES
from testing.commands import run_json_command
from testing.polling import wait_until
from testing.service_processes import generate_load, write_text_lesson
from tests.deploy.compose import ROOT
from tests.deploy.containers import Containers
from tests.deploy.namespaces import Namespaces

SENTENCE, MEANING = "こ っ ぷ お ま わ し て", "KOPPU TRJ MAWASU"


def query_prometheus(deployment, expression):
    with requests.Session() as session:
        session.trust_env = False
        response = session.get(
            f"http://{deployment.get_address('prometheus')}/api/v1/query", params={"query": expression}
        )
    return response.json()["data"]["result"]


def has_translated(deployment, replica):
    metrics = deployment.execute(replica, "curl", "--silent", "http://127.0.0.1:9464/metrics")
    return 'showsay_rpc_total{code="OK",method="TranslateText"' in metrics


def wait_until_healthy(deployment, *services):
    for replica in (replica for service in services for replica in deployment.list_replicas(service)):
        wait_until(lambda replica=replica: deployment.is_healthy(replica))


def check_scaling_under_load(deployment, translate):
    with generate_load(translate, 2, 0.1) as (timings, errors):
        deployment.scale("translator", 3)
        wait_until_healthy(deployment, "translator")
        started_s = time.monotonic()
        wait_until(
            lambda: all(has_translated(deployment, item) for item in deployment.list_replicas("translator"))
        )
        print(
            f"New replicas had traffic {(waited_s := time.monotonic() - started_s):.1f} s after their start."
        )
        assert waited_s < 15
        wait_until(lambda: len(query_prometheus(deployment, "up == 1")) == len(SERVICES) + 2)
        wait_until(
            lambda: (
                len(query_prometheus(deployment, 'showsay_rpc_total{method="TranslateText",code="OK"}')) == 3
            )
        )
        wait_until(
            lambda: fetch_service_loads(f"http://{deployment.get_address('prometheus')}").get("translator")
        )
        deployment.scale("translator", 2)
        deployment.kill(deployment.list_replicas("translator")[0])
        before = len(timings)
        wait_until(lambda: len(timings) > before + 20)
        wait_until(lambda: len(deployment.list_replicas("translator")) == 2)
        wait_until_healthy(deployment, "translator")
        deployment.scale("translator", 1)
        before = len(timings)
        wait_until(lambda: len(timings) > before + 10 or errors)
    assert not errors, errors
    print(f"None of {len(timings)} requests failed while replicas were added, removed and killed.")


def check_total_outage(deployment, translate):
    deployment.kill(deployment.list_replicas("translator")[0])
    started_s = time.monotonic()
    with pytest.raises(UnreachableError, match="The translator service is not available"):
        translate()
    failed_s = time.monotonic() - started_s
    wait_until(translate, UnreachableError)
    print(f"No replica: an error in {failed_s:.1f} s, answers after {time.monotonic() - started_s:.1f} s.")


def check_monitoring(deployment, token):
    for panel in json.loads((ROOT / "deploy/grafana/dashboard.json").read_text())["panels"]:
        assert query_prometheus(deployment, panel["targets"][0]["expr"].replace("$job", ".+")), panel["title"]
    logs = {service: list(map(json.loads, deployment.read_log(service).splitlines())) for service in SERVICES}
    requested_ids, served_ids = (
        {line["request_id"] for line in logs[service] if line.get("method") == method}
        for service, method in (("ptmove", "Translate"), ("translator", "TranslateText"))
    )
    assert served_ids
    assert served_ids <= requested_ids
    assert token not in json.dumps(logs)


def check_console(deployment):
    wait_until(lambda: deployment.list_replicas("console"))
    wait_until_healthy(deployment, "console")
    (console,) = deployment.list_replicas("console")
    token = deployment.execute(console, "cat", "/cache/console/keys/console.token")
    with requests.Session() as session, warnings.catch_warnings(action="ignore"):
        session.trust_env, session.verify, page = False, False, f"https://{deployment.get_address('console')}"
        assert session.get(page).url == f"{page}/sign-in"
        wait_until(lambda: "60 episodes" in session.post(f"{page}/sign-in", {"token": token}).text)


def run_scenario(deployment, directory):
    deployment.start()
    wait_until_healthy(deployment, *SERVICES, "prometheus")
    (ptmove,), pairing = deployment.list_replicas("ptmove"), directory / "robot.pairing"
    pairing.touch(0o600)
    pairing.write_text(
        deployment.execute(
            ptmove, "showsay", "pair", "robot", "--address", deployment.get_address("ptmove"), "--out", "-"
        )
    )
    findings = run_json_command("doctor", "--server", pairing)
    assert {item["check"] for item in findings if item["status"] == "ok"} >= {"workers", "encoders", "store"}
    with connect(pairing) as learner:

        def translate(*_):
            assert learner.translate(SENTENCE, engine="phrase", to="meaning")[0].output == MEANING
            return True

        learner.teach(write_text_lesson(directory / "lesson", 60))
        translate()
        assert json.loads(deployment.execute(ptmove, "showsay", "inspect", "--json"))["episodes"] == 60
        check_console(deployment)
        check_scaling_under_load(deployment, translate)
        check_total_outage(deployment, translate)
        deployment.execute(ptmove, "showsay", "pair", "--revoke", "robot")
        with pytest.raises(UnpairedError):
            translate()
    wait_until(
        lambda: check_monitoring(deployment, json.loads(pairing.read_text())["token"]) or True,
        AssertionError,
        timeout_s=20,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        backend = {"namespaces": Namespaces, "docker": Containers}[sys.argv[1]](Path(temporary_directory))
        try:
            run_scenario(backend, Path(temporary_directory))
        except BaseException:
            for name in *SERVICES, "prometheus", "console":
                print(name, backend.read_log(name)[-1500:], sep="\n")
            raise
        finally:
            backend.stop()
