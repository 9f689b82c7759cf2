"""Connecting to a service: deadlines, retries, balancing and credentials."""

import json

import grpc

from showsay.config.limits import MAX_MESSAGE_BYTES
from showsay.rpc.auth.pairing_file import SERVER_NAME, Pairing
from showsay.rpc.methods import STREAMING_METHODS, TRAINING_METHODS

KEEPALIVE_MS = 20_000
_DEADLINE_S = 300  # a worker's first call may download its encoder
_JOB_DEADLINE_S = 24 * 3600
# Every call may be repeated, since workers keep no state.
_RETRY_POLICY = {
    "maxAttempts": 4,
    "initialBackoff": "0.05s",
    "maxBackoff": "0.5s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE"],
}
_METHOD_CONFIG = {
    "methodConfig": [
        {"name": [{}], "timeout": f"{_DEADLINE_S}s", "retryPolicy": _RETRY_POLICY},
        {
            "name": [
                {"service": service, "method": name}
                for service, name in sorted(TRAINING_METHODS | STREAMING_METHODS)
            ],
            # No retries: with them, a call that streams its answers can hang forever when its server dies
            # (grpcio 1.86). ptmove repeats such work itself.
            "timeout": f"{_JOB_DEADLINE_S}s",
        },
    ],
}
_LOAD_BALANCING_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "healthCheckConfig": {"serviceName": ""},
}
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    # A request larger than this buffer, 256 KiB unless raised, is never retried.
    ("grpc.per_rpc_retry_buffer_size", 32 * 2**20),
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    # DNS is queried again when a connection ends, which workers force, but no sooner than this.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.service_config_disable_resolution", 1),
    # Otherwise a new channel takes over the connections, and the failures, of an older one.
    ("grpc.use_local_subchannel_pool", 1),
]
# A machine that loses power closes no connection, and a job would wait for it until its deadline.
_KEEPALIVE_OPTIONS = [("grpc.keepalive_time_ms", KEEPALIVE_MS), ("grpc.http2.max_pings_without_data", 0)]


def open_channel(server: str | Pairing, *, replicated: bool = False) -> grpc.Channel:
    """Return a channel with showsay's deadlines and retry policy.

    Args:
        server: `host:port`, `unix:path`, replicas as `ipv4:ip:port,ip:port`, or a pairing, which enables TLS.
        replicated: Whether to balance calls over the healthy replicas.
    """
    # An embedded service has no replicas, and watching its health would keep its process from ending.
    is_embedded = isinstance(server, str) and server.startswith("unix:")
    service_config = _METHOD_CONFIG | (_LOAD_BALANCING_CONFIG if replicated and not is_embedded else {})
    options = [*_CHANNEL_OPTIONS, ("grpc.service_config", json.dumps(service_config))]
    if isinstance(server, str):
        return grpc.insecure_channel(server, options if is_embedded else options + _KEEPALIVE_OPTIONS)
    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials(server.certificate.encode()),
        grpc.access_token_call_credentials(server.token),
    )
    name_override = "grpc.ssl_target_name_override", SERVER_NAME
    return grpc.secure_channel(server.address, credentials, [*options, *_KEEPALIVE_OPTIONS, name_override])
