"""The checks of `showsay doctor`, for this machine or a server. None modifies a learner."""

import socket
import ssl
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from packaging.requirements import Requirement

import showsay
from showsay import defaults
from showsay.client.maintenance import MaintenanceClient
from showsay.config.paths import get_converted_model_path
from showsay.errors import ShowsayError, UnpairedError
from showsay.rpc.auth.pairing_file import resolve_pairing
from showsay.rpc.server.service_process import LOOPBACK

_MIN_FREE_BYTES = 2 * 2**30
_MAX_CLOCK_SKEW_S = 5
_MIN_CERTIFICATE_LIFETIME = timedelta(days=60)
_STORE_FIX = "Check its permissions and its disk. If it is damaged, restore it from a backup."
_CLOCK_FIX = "Turn on time synchronisation: timedatectl set-ntp true."


@dataclass(frozen=True)
class Finding:
    """The result of one check, with a remedy unless it is "ok". Field names are JSON keys."""

    check: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str | None = None


def diagnose_machine(home: Path, port: int) -> Iterator[Finding]:
    """Yield findings about this installation.

    Args:
        home: The directory of the store and the keys.
        port: The port that the server would listen on.
    """
    yield _check_versions()
    if not find_spec("grpc_health"):
        fix = "Give --server, or install showsay with its [all] extra."
        yield Finding("store", "warning", "This install is only a client, so it keeps no learner.", fix)
        return
    yield _check_converted_encoders()
    yield from _run_check("store", _STORE_FIX, lambda: _check_local_store(home))
    yield _check_port(port)
    yield from _run_check(
        "certificates", "Restore keys/ from a backup.", lambda: _check_server_certificate(home)
    )
    yield _check_clock(home)
    yield _check_docker()


def diagnose_server(server: str, learner: str | None) -> Iterator[Finding]:
    """Yield findings about a server, and stop at the first failure to connect.

    Args:
        server: An address or a pairing file.
        learner: The learner whose encoders are checked, or None for the default.
    """
    yield _check_versions()
    fix = "Make a new pairing file with `showsay pair` on the server."
    pairing_findings = list(_run_check("certificates", fix, lambda: _check_pairing_file(server)))
    yield from pairing_findings
    if any(finding.status == "problem" for finding in pairing_findings):
        return
    with showsay.connect(server, learner=learner) as client:
        sent_s = time.time()
        try:
            server_info = client.upkeep.describe()
        except UnpairedError as error:
            yield Finding("certificates", "problem", str(error), fix)
            return
        except ShowsayError as error:
            connection_fix = (
                "Start the server, and open its port in the firewall. If it has new keys, pair again."
            )
            yield Finding("ports", "problem", str(error), connection_fix)
            return
        yield Finding("ports", "ok", "The server answers.")
        skew_s = max(server_info.time_s - time.time(), sent_s - server_info.time_s, 0)
        if skew_s > _MAX_CLOCK_SKEW_S:
            yield Finding(
                "clock", "warning", f"The server's clock is {skew_s:.0f} s from this one.", _CLOCK_FIX
            )
        else:
            yield Finding("clock", "ok", "The server's clock agrees with this one.")
        if server_info.version != metadata.version("showsay"):
            yield Finding(
                "versions", "warning", f"The server runs {server_info.version}.", "Upgrade the older."
            )
        if missing := sorted(name for name, serving in server_info.workers.items() if not serving):
            detail = f"No replica of {', '.join(missing)} answers."
            yield Finding("workers", "problem", detail, f"Read its log: docker compose logs {missing[0]}.")
        else:
            yield Finding("workers", "ok", "Every worker answers.")
        yield from _run_check("encoders", "Read ptmove's log.", lambda: _check_served_encoders(client.upkeep))
        yield from _run_check("store", _STORE_FIX, lambda: _check_store(client.upkeep))


def _run_check(check: str, fix: str, iter_findings: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    """Yield from `iter_findings`, and turn an expected error into a finding of `check`."""
    try:
        yield from iter_findings()
    except (ShowsayError, OSError, ValueError) as error:
        yield Finding(check, "problem", str(error), fix)
    except ModuleNotFoundError as error:
        yield Finding(check, "warning", f"Checking this needs {error.name}.", "Install the [all] extra.")


def _check_versions() -> Finding:
    """Check that required dependencies are installed, and that installed ones meet their specifiers."""
    installed, problems = {}, set()
    for requirement in map(Requirement, metadata.requires("showsay") or []):
        try:
            version = installed[requirement.name] = metadata.version(requirement.name)
        except metadata.PackageNotFoundError:
            version = None
        if version is None and not requirement.marker:
            problems.add(f"{requirement.name} is missing")
        elif version and not requirement.specifier.contains(version, prereleases=True):
            problems.add(f"{requirement.name} is {version}, not {requirement.specifier}")
    if problems:
        return Finding("versions", "problem", f"{'; '.join(sorted(problems))}.", "Install showsay again.")
    python = sys.version.split()[0]
    detail = f"showsay {metadata.version('showsay')}, Python {python}, gRPC {installed['grpcio']}."
    return Finding("versions", "ok", detail)


def _check_converted_encoders() -> Finding:
    names = defaults.SPEECH_ENCODER, defaults.IMAGE_ENCODER
    paths = {name: get_converted_model_path(name, "*", ".onnx") for name in names}
    if missing := [name for name, path in paths.items() if not any(path.parent.glob(path.name))]:
        detail = f"The first lesson will need a network to fetch {' and '.join(missing)}."
        return Finding("encoders", "warning", detail, "Run `showsay prepare`.")
    return Finding("encoders", "ok", f"{' and '.join(names)} are ready.")


def _check_served_encoders(maintenance: MaintenanceClient) -> Iterator[Finding]:
    problems = maintenance.check_encoders()
    for problem in problems:
        yield Finding("encoders", "problem", problem, "Run `showsay prepare` where the workers' cache is.")
    if not problems:
        yield Finding("encoders", "ok", "The workers can run the learner's encoders.")


def _check_local_store(home: Path) -> Iterator[Finding]:
    if not home.exists():
        yield Finding("store", "ok", f"There is none in {home} yet.")
        return
    with showsay.connect(home=home) as client:
        yield from _check_store(client.upkeep)


def _check_store(maintenance: MaintenanceClient) -> Iterator[Finding]:
    store = maintenance.check_store()
    for problem in store.problems:
        is_media_problem = not problem.startswith("store.db")
        fix = (
            "Teach its lesson again, or forget the episode."
            if is_media_problem
            else "Restore it from a backup."
        )
        yield Finding("store", "problem", f"{problem}.", fix)
    if store.free_bytes < _MIN_FREE_BYTES:
        yield Finding(
            "store", "warning", f"Its disk has {store.free_bytes >> 20} MiB free.", "Free some space."
        )
    if not store.problems:
        yield Finding("store", "ok", f"{store.episodes} episodes and {store.files} files are intact.")


def _check_port(port: int) -> Finding:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        fix = "If showsay runs there, check it with --server. Otherwise use `up --port` or SHOWSAY_PORT."
        return Finding("ports", "warning", f"Port {port} cannot be used: {error.strerror}.", fix)
    return Finding("ports", "ok", f"Port {port} is free.")


def _check_server_certificate(home: Path) -> Iterator[Finding]:
    if not (home / "keys").exists():
        yield Finding("certificates", "ok", "None is needed until a machine is paired.")
        return
    from cryptography import x509

    from showsay.rpc.auth.key_store import KeyStore

    key_store = KeyStore(home)
    if key_store.identity_file.stat().st_mode & 0o077:
        fix = f"Run chmod 600 {key_store.identity_file}."
        yield Finding("certificates", "problem", "Other users may read the server's key.", fix)
    expiry = x509.load_pem_x509_certificate(key_store.load_identity()[1]).not_valid_after_utc
    if expiry - datetime.now(UTC) < _MIN_CERTIFICATE_LIFETIME:
        fix = f"Delete {key_store.identity_file}, restart, and pair every machine again."
        yield Finding("certificates", "problem", f"The certificate ends on {expiry.date()}.", fix)
    else:
        detail = f"The certificate lasts until {expiry.date()}. Tokens: {len(key_store.list_holders())}."
        yield Finding("certificates", "ok", detail)


def _check_pairing_file(server: str) -> Iterator[Finding]:
    if not (pairing := resolve_pairing(server)):
        return
    ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pairing.certificate)
    if Path(server).expanduser().stat().st_mode & 0o077:
        yield Finding(
            "certificates", "warning", "Other users may read the token.", f"Run chmod 600 {server}."
        )
    else:
        yield Finding("certificates", "ok", "The pairing file is whole, and private.")


def _check_clock(home: Path) -> Finding:
    """Warn if the clock is earlier than the modification time of this module or of the store."""
    newest = max(
        (path for path in (Path(__file__), home / "store.db") if path.exists()), key=_get_modified_time_s
    )
    if _get_modified_time_s(newest) > time.time() + _MAX_CLOCK_SKEW_S:
        return Finding("clock", "warning", f"It is earlier than the last change to {newest}.", _CLOCK_FIX)
    return Finding("clock", "ok", f"It is {datetime.now(UTC):%Y-%m-%d %H:%M} UTC.")


def _get_modified_time_s(path: Path) -> float:
    return path.stat().st_mtime


def _check_docker() -> Finding:
    optional_note = "`showsay up` needs none."
    try:
        from showsay.deployment.containers import connect_docker

        with connect_docker() as client:
            return Finding("docker", "ok", f"Engine {client.version()['Version']} answers.")
    except ModuleNotFoundError:
        return Finding(
            "docker", "warning", "Its SDK is absent.", f"Install the [docker] extra. {optional_note}"
        )
    except ShowsayError as error:
        problem, _, fix = str(error).partition(". ")
        return Finding("docker", "warning", f"{problem}.", f"{fix} {optional_note}".strip())
