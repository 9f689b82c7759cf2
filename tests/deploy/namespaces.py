"""compose.yaml without Docker: each container is a process with its own address and a read-only root.

It must run inside `ISOLATED`, where it has a network to itself. dnsmasq replaces Docker's DNS server.
"""

import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from showsay.config.paths import get_encoder_directory
from tests.deploy.compose import ROOT, load_config

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--mount",
    "--net",
    "--pid",
    "--fork",
    "--mount-proc",
    "--kill-child",
]
PROGRAMS = "unshare", "nsenter", "ip", "bwrap", "dnsmasq", "curl", "wget", "prometheus"
_RESTART_S = 3


def _run_shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def _read_image_environment():
    last = re.findall(
        r"^ENV (.*)", (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", ""), re.MULTILINE
    )[-1]
    return dict(pair.split("=") for pair in last.split()) | {
        "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"
    }


class Namespaces:
    def __init__(self, directory):
        self._directory, self._config, self._numbers = directory, load_config(), count(2)
        self._running, self._lock = {}, threading.RLock()  # by number: a service and its process
        (directory / "resolv.conf").write_text("nameserver 10.0.0.1\n")
        (directory / "hosts").touch()
        _run_shell(f"""
            mount --bind {directory}/resolv.conf /etc/resolv.conf
            mount -t tmpfs none /run; ip link set lo up
            ip link add hub type bridge; ip address add 10.0.0.1/24 dev hub; ip link set hub up
        """)
        options = "--no-daemon", "--conf-file=", "--no-resolv", "--no-hosts", "--address=/#/"
        self._dns_server = subprocess.Popen(
            ["dnsmasq", *options, f"--addn-hosts={directory}/hosts"], stderr=subprocess.PIPE, text=True
        )
        assert "started" in self._dns_server.stderr.readline()

    def start(self):
        for name, service in self._config["services"].items():
            if service["restart"] != "no":  # those that fetch models need the internet
                self._start(name)

    def stop(self):
        """The namespaces end with this process, and everything in them."""

    def list_replicas(self, service):
        with self._lock:
            return [number for number, (name, _) in self._running.items() if name == service]

    def is_healthy(self, replica):
        service = self._running[replica][0]
        check = self._config["services"][service]["healthcheck"]["test"][1:]
        return not subprocess.run(self._build_sandbox_command(service, replica, check)).returncode

    def get_address(self, service):
        (replica,), (port,) = self.list_replicas(service), self._config["services"][service]["ports"]
        return f"10.0.0.{replica}:{port['target']}"

    def execute(self, replica, *arguments):
        return subprocess.check_output(
            self._build_sandbox_command(self._running[replica][0], replica, arguments), text=True
        )

    def scale(self, service, replica_count):
        replicas = self.list_replicas(service)
        for _ in range(replica_count - len(replicas)):
            self._start(service)
        stopping_processes = [
            self._send_signal(replica, signal.SIGTERM) for replica in replicas[replica_count:]
        ]
        assert all(process.wait(30) == 0 for process in stopping_processes)

    def kill(self, replica):
        self._send_signal(replica, signal.SIGKILL).wait()

    def read_log(self, service):
        return (self._directory / f"{service}.log").read_text()

    def _send_signal(self, replica, number):
        process = self._running[replica][1]
        psutil.Process(process.pid).children()[0].send_signal(number)
        return process

    def _start(self, service):
        """Each start takes a new address, which Docker does only sometimes."""
        number, service_config = next(self._numbers), self._config["services"][service]
        _run_shell(f"""
            ip netns add n{number}; ip link add v{number} type veth peer eth0 netns n{number}
            ip link set v{number} master hub up; ip -n n{number} address add 10.0.0.{number}/24 dev eth0
            ip -n n{number} link set eth0 up; ip -n n{number} link set lo up
        """)
        arguments = ["showsay" if "build" in service_config else service, *service_config["command"]]
        with (self._directory / f"{service}.log").open("a") as log:
            process = subprocess.Popen(
                self._build_sandbox_command(service, number, arguments), stdout=log, stderr=log
            )
        self._register(number, (service, process))
        threading.Thread(
            target=self._restart_on_failure, args=[number, service, process], daemon=True
        ).start()

    def _restart_on_failure(self, number, service, process):
        status = process.wait()
        self._register(number, None)
        with suppress(subprocess.CalledProcessError):
            _run_shell(f"ip link delete v{number}")
        if status:
            threading.Event().wait(_RESTART_S)
            self._start(service)

    def _register(self, number, entry):
        with self._lock:
            self._running = {n: item for n, item in (self._running | {number: entry}).items() if item}
            lines = [f"10.0.0.{n} {service}\n" for n, (service, _) in self._running.items()]
            (self._directory / "hosts").write_text("".join(lines))
            self._dns_server.send_signal(signal.SIGHUP)

    def _build_sandbox_command(self, service, number, arguments):
        service_config = self._config["services"][service]
        options = [
            "--unshare-user",
            "--uid",
            service_config["user"].split(":")[0],
            "--clearenv",
            "--dev",
            "/dev",
        ]
        for path in set(Path("/").iterdir()) - {Path("/dev"), Path("/tmp")}:
            options += ["--ro-bind-try", path, path]
        for volume in service_config["volumes"]:
            if volume["type"] == "tmpfs":
                options += ["--tmpfs", volume["target"]]
            else:
                source = (
                    get_encoder_directory().parent
                    if volume["source"] == "encoders"
                    else self._directory / volume["source"]
                )
                source.mkdir(exist_ok=True)
                options += ["--ro-bind" if volume.get("read_only") else "--bind", source, volume["target"]]
        for path in ROOT, sys.prefix:  # they may be in /tmp
            options += ["--ro-bind", path, path]
        for directory in {Path(item["target"]).parent for item in service_config.get("configs", [])}:
            options += ["--tmpfs", directory]
        for item in service_config.get("configs", []):
            options += ["--ro-bind", self._config["configs"][item["source"]]["file"], item["target"]]
        for name, value in (_read_image_environment() | service_config.get("environment", {})).items():
            options += ["--setenv", name, value]
        if service_config["read_only"]:
            options += ["--remount-ro", "/"]
        return ["nsenter", f"--net=/run/netns/n{number}", "bwrap", *options, "--chdir", "/", *arguments]
