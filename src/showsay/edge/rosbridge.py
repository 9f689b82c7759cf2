"""A rosbridge client that never reconnects."""

import threading
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import urlsplit

import roslibpy

from showsay.errors import BadInputError, UnreachableError

_CONNECT_TIMEOUT_S = 5

type Message = Mapping[str, Any]


class RosbridgeClient:
    """A connection to `url`. Its `lost` event is set when the connection closes.

    Reconnection is disabled, because roslibpy would then deliver the stale commands that it had queued.

    Raises:
        BadInputError: `url` is not a WebSocket address.
        UnreachableError: The connection timed out.
    """

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            port = parts.port or 9090
        except ValueError as error:
            raise BadInputError(f"{url} is not an address such as ws://robot:9090.") from error
        if parts.scheme not in {"ws", "wss"} or not parts.hostname:
            raise BadInputError(f"{url} is not an address such as ws://robot:9090.")
        self.url, self.lost = url, threading.Event()
        self._ros = roslibpy.Ros(
            url if parts.port else parts._replace(netloc=f"{parts.netloc}:{port}").geturl()
        )
        self._ros.on("close", self._on_close)
        try:
            self._ros.run(_CONNECT_TIMEOUT_S)
        except roslibpy.core.RosTimeoutError as error:
            self._ros.call_later(0, self._ros.factory.stopTrying)
            raise UnreachableError(
                f"No rosbridge is reachable at {url}. Start rosbridge_server, and check the address."
            ) from error

    def subscribe(self, topic: str, message_type: str, callback: Callable[[Message], None]) -> None:
        """Pass each message on `topic` to `callback`. A slow subscriber receives only the newest."""
        roslibpy.Topic(self._ros, topic, message_type, queue_length=1, reconnect_on_close=False).subscribe(
            callback
        )

    def create_publisher(
        self, topic: str, message_type: str, *, latch: bool = False
    ) -> Callable[[Message], None]:
        """Advertise `topic`, and return a function that publishes while the connection is open.

        Args:
            topic: The topic's name.
            message_type: Its ROS type, such as "std_msgs/Float64".
            latch: Whether late subscribers receive the last message.
        """
        publisher = roslibpy.Topic(
            self._ros, topic, message_type, latch=latch, queue_size=1, reconnect_on_close=False
        )
        publisher.advertise()

        def publish(message: Message) -> None:
            if not self.lost.is_set():
                publisher.publish(message)

        return publish

    def close(self) -> None:
        """Close the connection, waiting up to 0.5 s for pending messages to be sent."""
        if not self.lost.is_set():
            self._ros.factory.on_ready(lambda protocol: protocol.send_close())
            self.lost.wait(0.5)

    def _on_close(self, _: object) -> None:
        self._ros.factory.stopTrying()
        self.lost.set()
