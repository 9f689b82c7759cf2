"""The status, scale and doctor commands."""

import time
from typing import Annotated

from typer import Argument, Exit, Option, Typer

import showsay
from showsay import defaults
from showsay.cli.options import Home, Json, LearnerName, ServerAddress, parse_replica_count
from showsay.cli.output import Output, print_error
from showsay.config.paths import resolve_home, resolve_server
from showsay.errors import BadInputError, ShowsayError, UnreachableError
from showsay.rpc import SERVICES

app = Typer()
Project = Annotated[str, Option(envvar="COMPOSE_PROJECT_NAME", help="The Compose project or Swarm stack.")]


@app.command()
def status(
    project: Project = "showsay",
    prometheus: Annotated[str | None, Option(metavar="URL", help="If not the project's own.")] = None,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """On the Docker host: show replicas, health and load. With --server: only which workers answer."""
    output = Output(json)
    if server:
        with showsay.connect(server) as learner_client:
            serving = {"ptmove": True, **learner_client.upkeep.describe().workers}
        output.print_result(
            {"services": [{"service": name, "serving": serving[name]} for name in SERVICES]},
            "\n".join(f"{name}: {'serving' if serving[name] else 'down'}" for name in SERVICES),
        )
        return
    from showsay.deployment import containers, load_metrics

    with containers.connect_docker() as client:
        deployment = containers.find_deployment(client, project)
        counts = {name: deployment.count_replicas(name) for name in (*SERVICES, "prometheus")}
        prometheus = prometheus or deployment.get_prometheus_url()
    try:
        if not prometheus:
            raise UnreachableError("Prometheus has no port here. Give --prometheus to see the load.")
        loads = load_metrics.fetch_service_loads(prometheus)
        advice = "No worker has had much to do in the last minute."
    except UnreachableError as error:
        print_error(str(error), "warning")
        loads, advice = {}, "Without the load, there is no telling what to scale."
    if busiest_service := load_metrics.find_busiest_worker(loads):
        advice = f"Most worth scaling: {busiest_service}" + (
            f". Run `showsay scale {busiest_service}={counts[busiest_service].replicas + 1}`."
            if loads[busiest_service] > load_metrics.BUSY_LOAD
            else ", though it keeps up."
        )
    rows = [
        (name, replica_status.replicas, replica_status.healthy, f"{loads[name]:.2f}" if name in loads else "")
        for name, replica_status in counts.items()
    ]
    output.print_table("", ["service", "replicas", "healthy", "calls in progress, each"], rows)
    services = [
        {"service": name, **vars(replica_status), "load": loads.get(name)}
        for name, replica_status in counts.items()
    ]
    output.print_result({"services": services, "most_worth_scaling": busiest_service}, advice)


@app.command()
def scale(
    replicas: Annotated[list[str], Argument(metavar="SERVICE=N...", help="Run N of a worker.")],
    project: Project = "showsay",
    wait: Annotated[float, Option(min=0, help="Seconds to wait for health; 0 does not wait.")] = 180,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """On the Docker host: change how many replicas a worker has. Those that go finish their calls first."""
    from showsay.deployment import containers

    if server:
        raise BadInputError("No server can reach Docker. Run scale on its host, without --server.")
    output, requested_counts = Output(json), dict(map(parse_replica_count, replicas))
    with containers.connect_docker() as client:
        deployment = containers.find_deployment(client, project)
        for service, count in requested_counts.items():
            deployment.scale(service, count)
        deadline = time.monotonic() + wait
        for service, count in requested_counts.items():
            while (replica_status := deployment.count_replicas(service)).healthy < count and wait:
                if time.monotonic() > deadline:
                    raise ShowsayError(
                        f"Only {replica_status.healthy} of {count} {service} are healthy. Read their log."
                    )
                time.sleep(0.5)
            line = f"{service}: {replica_status.healthy} of {replica_status.replicas} healthy."
            output.print_result({"service": service, **vars(replica_status)}, line)


@app.command()
def doctor(
    port: Annotated[int, Option(min=0, max=65535, help="The port that showsay is to use.")] = defaults.PORT,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Check this machine or a server, and say how to fix what is wrong. Any problem gives status 1."""
    from showsay.deployment.diagnostics import diagnose_machine, diagnose_server

    output, is_healthy = Output(json), True
    server = resolve_server(server, home)
    for finding in diagnose_server(server, learner) if server else diagnose_machine(resolve_home(home), port):
        is_healthy &= finding.status != "problem"
        line = f"{finding.status:8}{finding.check:13}{finding.detail}"
        output.print_result(finding, f"{line}\n{'':21}{finding.fix}" if finding.fix else line)
    if not is_healthy:
        raise Exit(1)
