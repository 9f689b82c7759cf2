"""The up, serve and prepare commands."""

from importlib import import_module
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from showsay import defaults
from showsay.cli.options import Home, Json, LearnerName, ServerAddress, parse_replica_count
from showsay.cli.output import Output
from showsay.config.paths import resolve_home
from showsay.errors import BadInputError
from showsay.rpc import SERVICES
from showsay.rpc.server.service_process import LOOPBACK, ListenOptions

if TYPE_CHECKING:
    from showsay.rpc.server.supervisor import Replica

app = Typer()
Host = Annotated[str, Option(help="Where to listen. Beyond loopback, ptmove needs TLS and a token.")]
Tls = Annotated[bool, Option("--tls", help="Need TLS and a token on loopback too.")]


@app.command()
def up(
    port: Annotated[int, Option(min=0, max=65535, help="ptmove's port; 0 takes a free one.")] = defaults.PORT,
    metrics_port: Annotated[
        int, Option(min=0, max=65000, help="The first of the services' Prometheus ports; 0 takes free ones.")
    ] = 0,
    replicas: Annotated[list[str] | None, Option(metavar="SERVICE=N", help="Run N of a worker.")] = None,
    host: Host = LOOPBACK,
    tls: Tls = False,
    home: Home = None,
    learner: LearnerName = None,
    server: ServerAddress = None,
    json: Json = False,
) -> None:
    """Run all services as local processes, until Ctrl-C."""
    from showsay.rpc.server import supervisor

    output, home_directory = Output(json), resolve_home(home)
    listen_options = ListenOptions(host, port, LOOPBACK, metrics_port, tls)

    def print_ready(started: list[Replica]) -> None:
        by_service = {
            service: [replica for replica in started if replica.service == service] for service in SERVICES
        }
        record: dict[str, object] = {"address": started[-1].address}
        record["pids"] = {
            service: [replica.process.pid for replica in group] for service, group in by_service.items()
        }
        record["addresses"] = {
            service: [replica.address for replica in group] for service, group in by_service.items()
        }
        record["metrics"] = {
            service: [f"{LOOPBACK}:{replica.listen_options.metrics_port}" for replica in group]
            for service, group in by_service.items()
        }
        if listen_options.needs_pairing:
            from showsay.rpc.auth.key_store import KeyStore

            record["pairing"] = KeyStore(home_directory).local_file
        server_argument = record.get("pairing", record["address"])
        output.print_result(
            record, f"showsay is ready. Call it with --server {server_argument}, and stop it with Ctrl-C."
        )

    supervisor.run_all_services(
        home_directory, listen_options, dict(map(parse_replica_count, replicas or [])), print_ready
    )


@app.command(hidden=True)
def serve(
    service: Annotated[str, Argument(help=", ".join(SERVICES))],
    host: Host = LOOPBACK,
    port: int = 0,
    metrics_host: str = LOOPBACK,
    metrics_port: int = 0,
    tls: Tls = False,
    grace: Annotated[float, Option(min=0, help="Seconds that calls get to finish when it is stopped.")] = 25,
    until_input_ends: bool = False,
    home: Home = None,
) -> None:
    """Run one service, as `up` and containers do. A worker takes any caller, so keep its network private."""
    from showsay.rpc.server import service_process

    if service not in SERVICES:
        raise BadInputError(f"There is no service {service}. Choose from {', '.join(SERVICES)}.")
    listen_options = ListenOptions(host, port, metrics_host, metrics_port, tls)
    service_process.run_service(
        service, listen_options, resolve_home(home), grace, until_input_ends=until_input_ends
    )


@app.command()
def prepare(
    only: Annotated[str | None, Option(help="speech or vision.")] = None,
    encoder: Annotated[list[str] | None, Option(help="Another speech encoder.")] = None,
    image_encoder: Annotated[list[str] | None, Option(help="Another image encoder.")] = None,
    typewriter: Annotated[list[str] | None, Option(help="A Whisper model, to type or to listen.")] = None,
    json: Json = False,
) -> None:
    """Download and convert the default encoders now, so that no lesson waits for them or needs a network."""
    from showsay.client.requests.inputs import resolve_model_name

    if only not in {None, "speech", "vision"}:
        raise BadInputError(f"--only takes speech or vision, not {only!r}.")
    output, encoders = Output(json), {}
    for service, kind, name in (
        ("speech", "speech", defaults.SPEECH_ENCODER),
        ("vision", "image", defaults.IMAGE_ENCODER),
    ):
        if only in {None, service}:
            import_module(f"showsay_{service}.servicer").prepare_models()
            encoders[kind] = name
    for name in encoder or []:
        import_module("showsay_speech.encoding.utterance_encoder").load_utterance_encoder(
            resolve_model_name(name)
        )
    for name in image_encoder or []:
        embeddings = import_module("showsay_vision.appearance.embeddings")
        embeddings.AppearanceEncoder(resolve_model_name(name)).encode_views([])
    for name in typewriter or []:
        import_module("showsay_speech.transcription.whisper").load_whisper(resolve_model_name(name))
    others = [*(encoder or []), *(image_encoder or []), *(typewriter or [])]
    output.print_result(
        {"encoders": encoders, "others": others},
        f"Ready: {', '.join(dict.fromkeys([*encoders.values(), *others]))}.",
    )
