import json
import os
import shutil
import socket
import time

from showsay.rpc.auth.key_store import KeyStore
from testing.polling import find_free_port
from testing.service_processes import start_ptmove
from tests.conftest import run_cli

CHECKS = {"versions", "encoders", "store", "ports", "certificates", "clock", "docker"}


def run_doctor(*options):
    result = run_cli("doctor", "--json", *options)
    findings = list(map(json.loads, result.stdout.splitlines()))
    assert all(finding["fix"] for finding in findings if finding["status"] != "ok")
    return (
        result.returncode,
        {finding["check"] for finding in findings if finding["status"] != "ok"},
        findings,
    )


def test_doctor_reports_each_machine_fault_with_a_fix(word_lesson, tmp_path, monkeypatch):
    home = shutil.copytree(word_lesson.home, tmp_path / "home")
    KeyStore(home).load_identity()
    status, failed_checks, findings = run_doctor("--home", home, "--port", find_free_port())
    assert (status, failed_checks - {"store", "encoders"}, {finding["check"] for finding in findings}) == (
        0,
        set(),
        CHECKS,
    )

    next((home / "media").glob("*/*")).write_bytes(b"corrupt")
    KeyStore(home).identity_file.chmod(0o644)
    os.utime(home / "store.db", (time.time() + 3600,) * 2)
    monkeypatch.setenv("SHOWSAY_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none")
    (stale_metadata := tmp_path / "old/grpcio-1.0.dist-info").mkdir(parents=True)
    (stale_metadata / "METADATA").write_text("Name: grpcio\nVersion: 1.0\n")
    monkeypatch.setenv("PYTHONPATH", str(stale_metadata.parent))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert run_doctor("--home", home, "--port", listener.getsockname()[1])[:2] == (1, CHECKS)


def test_doctor_distinguishes_missing_workers_a_revoked_token_and_no_server(tmp_path):
    pairing = KeyStore(tmp_path).local_file
    with start_ptmove(tmp_path, [], tls=True):
        status, failed_checks, _ = run_doctor("--server", pairing)
        assert (status, failed_checks - {"store"}) == (1, {"workers", "encoders"})
        KeyStore(tmp_path).revoke_token("local")
        assert run_doctor("--server", pairing)[:2] == (1, {"certificates"})
    assert run_doctor("--server", pairing)[:2] == (1, {"ports"})
