"""Inspects and scales a Compose project or a Swarm stack, through the Docker Engine API."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import docker
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from docker.models.services import Service
from requests import RequestException

from showsay.errors import ShowsayError, UnreachableError

_PROJECT_LABEL, _SERVICE_LABEL, _NUMBER_LABEL, _ONE_OFF_LABEL = (
    f"com.docker.compose.{key}" for key in ("project", "service", "container-number", "oneoff")
)
_STACK_LABEL = "com.docker.stack.namespace"
_API_TIMEOUT_S = 60


@dataclass(frozen=True)
class ReplicaCounts:
    """The total and healthy replicas of one service. Field names are JSON keys."""

    replicas: int
    healthy: int


@contextmanager
def connect_docker() -> Iterator[docker.DockerClient]:
    """Yield a client of the engine that the environment names, and translate its errors.

    Raises:
        UnreachableError: The engine does not respond, or access is denied.
        ShowsayError: The engine rejected a request.
    """
    try:
        with closing(docker.from_env(timeout=_API_TIMEOUT_S)) as client:
            yield client
    except APIError as error:
        raise ShowsayError(f"Docker refused: {error.explanation}") from error
    except (DockerException, RequestException) as error:
        remedy = (
            "Add yourself to the docker group"
            if "Permission" in str(error)
            else "Start it, or set DOCKER_HOST"
        )
        raise UnreachableError(f"No Docker engine is reachable. {remedy}.") from error


def find_deployment(client: docker.DockerClient, name: str) -> ComposeProject | SwarmStack:
    """Return the project, or else the stack, called `name`. Raises `UnreachableError` if neither exists."""
    if (project := ComposeProject(client, name)).list_containers():
        return project
    if (
        client.info().get("Swarm", {}).get("ControlAvailable")
        and (stack := SwarmStack(client, name)).list_services()
    ):
        return stack
    raise UnreachableError(
        f'Docker has no project or stack "{name}". Run `docker compose up -d`, or give --project.'
    )


@dataclass(frozen=True)
class ComposeProject:
    """The containers of a Docker Compose project."""

    client: docker.DockerClient
    name: str

    def list_containers(self, service: str | None = None) -> list[Container]:
        """Return the containers of `service`, or of all services, oldest first, including stopped ones."""
        labels = [f"{_PROJECT_LABEL}={self.name}", f"{_ONE_OFF_LABEL}=False"]
        if service:
            labels.append(f"{_SERVICE_LABEL}={service}")
        containers = self.client.containers.list(all=True, filters={"label": labels}, ignore_removed=True)
        return sorted(containers, key=_get_replica_number)

    def count_replicas(self, service: str) -> ReplicaCounts:
        """Count the containers of `service`, and those that are running and healthy."""
        containers = self.list_containers(service)
        return ReplicaCounts(
            len(containers),
            sum(container.status == "running" and container.health == "healthy" for container in containers),
        )

    def get_prometheus_url(self) -> str | None:
        """Return the loopback URL of Prometheus, or None if its port is not published."""
        ports = [
            port
            for container in self.list_containers("prometheus")
            for port in container.ports.get("9090/tcp") or []
        ]
        return f"http://127.0.0.1:{ports[0]['HostPort']}" if ports else None

    def scale(self, service: str, count: int) -> None:
        """Scale `service` to `count` containers, as `docker compose up --scale` does.

        Stopped and unhealthy containers are removed first. Removed replicas finish their calls.

        Raises:
            ShowsayError: `service` has no container to clone.
        """
        if not (containers := self.list_containers(service)):
            raise ShowsayError(f"There is no {service} container to copy. Run `docker compose up -d`.")
        ranked = sorted(
            containers, key=lambda container: (container.status != "running", container.health != "healthy")
        )
        for container in ranked[:count]:
            if container.status in {"created", "exited"}:
                container.start()
        for number in range(count - len(containers)):
            self._clone_container(ranked[0], service, _get_replica_number(containers[-1]) + 1 + number)
        with ThreadPoolExecutor() as pool:
            list(pool.map(_stop_and_remove, ranked[count:]))

    def _clone_container(self, template: Container, service: str, number: int) -> None:
        name, attributes = f"{self.name}-{service}-{number}", template.attrs
        networks = list(attributes["NetworkSettings"]["Networks"])
        config: dict[str, Any] = attributes["Config"] | {
            "Hostname": "",
            "Image": attributes["Image"],  # by ID, because the tag may now name a newer build
            "Labels": template.labels | {_NUMBER_LABEL: str(number)},
            "HostConfig": attributes["HostConfig"],
            "NetworkingConfig": {"EndpointsConfig": {networks[0]: {"Aliases": [name, service]}}},
        }
        container_id = self.client.api.create_container_from_config(config, name)["Id"]  # type: ignore[no-untyped-call]
        for network in networks[1:]:
            self.client.api.connect_container_to_network(container_id, network, aliases=[name, service])
        self.client.api.start(container_id)


@dataclass(frozen=True)
class SwarmStack:
    """The services of a Docker Swarm stack."""

    client: docker.DockerClient
    name: str

    def list_services(self) -> dict[str, Service]:
        """Return the stack's services, by name without the stack's prefix."""
        services = self.client.services.list(filters={"label": f"{_STACK_LABEL}={self.name}"})
        return {str(service.name).removeprefix(f"{self.name}_"): service for service in services}

    def count_replicas(self, service: str) -> ReplicaCounts:
        """Count the desired and the running tasks of `service`."""
        if not (swarm_service := self.list_services().get(service)):
            return ReplicaCounts(0, 0)
        # A task counts as running only once its health check has passed.
        tasks = swarm_service.tasks(filters={"desired-state": "running"})  # type: ignore[no-untyped-call]
        desired_count = swarm_service.attrs["Spec"]["Mode"].get("Replicated", {}).get("Replicas", len(tasks))
        return ReplicaCounts(desired_count, sum(task["Status"]["State"] == "running" for task in tasks))

    def get_prometheus_url(self) -> str | None:
        """Return None, because a stack does not publish Prometheus."""
        return None

    def scale(self, service: str, count: int) -> None:
        """Scale `service` to `count` tasks, or raise `ShowsayError` if it does not exist."""
        if not (swarm_service := self.list_services().get(service)):
            raise ShowsayError(f"The stack has no {service} service. Deploy it again.")
        swarm_service.scale(count)


def _get_replica_number(container: Container) -> int:
    return int(container.labels[_NUMBER_LABEL])


def _stop_and_remove(container: Container) -> None:
    container.stop()
    container.remove()
