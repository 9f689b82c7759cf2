"""Runs compose.yaml on a real Docker engine, as a temporary project."""

import os
import subprocess

from testing.commands import run_json_command
from tests.deploy.compose import ROOT, find_compose_command


def _run_docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True)


class Containers:
    def __init__(self, directory):
        self._project = f"showsay-test-{os.getpid()}"

    def start(self):
        self._run_compose("up", "--build", "--detach", "--wait")

    def stop(self):
        self._run_compose("down", "--volumes", "--rmi", "local")

    def list_replicas(self, service):
        return self._run_compose("ps", "--quiet", service).split()

    def is_healthy(self, replica):
        return _run_docker("inspect", "--format", "{{.State.Health.Status}}", replica).strip() == "healthy"

    def get_address(self, service):
        port = {"ptmove": "50051", "prometheus": "9090", "console": "8080"}[service]
        return "127.0.0.1:" + self._run_compose("port", service, port).split()[0].rpartition(":")[2]

    def execute(self, replica, *arguments):
        return _run_docker("exec", replica, *arguments)

    def scale(self, service, replica_count):
        run_json_command("scale", f"{service}={replica_count}", "--project", self._project, "--wait", 0)
        (status,) = run_json_command("status", "--project", self._project)
        assert {entry["service"]: entry["replicas"] for entry in status["services"]}[service] == replica_count

    def kill(self, replica):
        """Kill the process inside the container, because Docker does not restart after `docker kill`."""
        subprocess.run(["docker", "exec", replica, "sh", "-c", "kill -9 $(cat /proc/1/task/1/children)"])

    def read_log(self, service):
        return self._run_compose("logs", "--no-log-prefix", service)

    def _run_compose(self, *arguments):
        environment = os.environ | {
            "SHOWSAY_PORT": "0",
            "SHOWSAY_PROMETHEUS_PORT": "0",
            "SHOWSAY_CONSOLE_PORT": "0",
            "SHOWSAY_LOG": "info",
        }
        arguments = [*find_compose_command(), "--project-name", self._project, *arguments]
        return subprocess.check_output(arguments, cwd=ROOT, env=environment, text=True)
