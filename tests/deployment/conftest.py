import threading

import pytest

from tests.deployment.fake_docker_engine import FakeDockerEngine


@pytest.fixture(autouse=True)
def engine(monkeypatch):
    """No test here reaches a real engine."""
    with FakeDockerEngine() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        for name in "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "COMPOSE_PROJECT_NAME":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        yield server
        server.shutdown()
