"""Service loads from Prometheus, and the choice of a worker to scale."""

from collections.abc import Mapping

import requests

from showsay.errors import UnreachableError
from showsay.rpc import WORKERS

_LOAD_QUERY = "job:showsay_load:ratio1m"  # deploy/prometheus/rules.yml
_IDLE_LOAD = 0.01
BUSY_LOAD = 0.7  # above this, a call usually waits for another on its replica


def fetch_service_loads(prometheus_url: str) -> dict[str, float]:
    """Return, by service, the mean concurrent short calls per replica over the last minute.

    Raises:
        UnreachableError: `prometheus_url` gives no valid response.
    """
    with requests.Session() as session:
        session.trust_env = False  # a proxy cannot reach this machine's loopback
        try:
            response = session.get(
                f"{prometheus_url.rstrip('/')}/api/v1/query", params={"query": _LOAD_QUERY}, timeout=10
            )
            return {
                sample["metric"]["job"]: float(sample["value"][1])
                for sample in response.json()["data"]["result"]
            }
        except (requests.RequestException, KeyError, TypeError) as error:
            raise UnreachableError(
                f"Prometheus is not reachable at {prometheus_url}. Check --prometheus."
            ) from error


def find_busiest_worker(service_loads: Mapping[str, float]) -> str | None:
    """Return the worker with the highest of `service_loads`, or None if all are idle.

    ptmove is excluded, because its load is mostly time spent waiting for workers.
    """
    active_workers = [worker for worker in WORKERS if service_loads.get(worker, 0) > _IDLE_LOAD]
    return max(active_workers, key=service_loads.__getitem__, default=None)
