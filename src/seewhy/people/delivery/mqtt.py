"""Events over MQTT, with the state of each zone and line, and of the camera itself."""

import json
import math
import threading
import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from seewhy.people.delivery.outbox import Message
from seewhy.people.delivery.receiver import (
    ANSWER_SECONDS,
    Camera,
    Failed,
    Receiver,
    Unreachable,
    cause_of,
    receivers_url,
)
from seewhy.people.delivery.sensors import DIRECTIONS, Topics
from seewhy.runtime.errors import SeewhyError, log

try:
    from paho.mqtt import client as paho
except ImportError:
    paho = None  # type: ignore[assignment]

_KEEPALIVE_SECONDS = 30
_POLL_SECONDS = 0.2
_SIZE_LIMIT_SECONDS = 3600  # for so long, no snapshot is sent of even half the size of one that was refused


class Broker(Receiver):
    """Events wait in the outbox. States do not, as only the latest matters: a new connection gets them all.

    Each connection has a new client. Paho's own reconnecting repeats a message that made the broker hang up.
    """

    def __init__(self, address: str, camera: Camera) -> None:
        super().__init__(url := receivers_url(address, "an MQTT broker", ("mqtt", "mqtts")), camera)
        if paho is None:
            raise SeewhyError("MQTT needs paho-mqtt; install seewhy with its [mqtt] extra")
        self._tls = url.tls() if url.scheme == "mqtts" else None
        self._topics = Topics(url, camera)
        self._announcements = self._topics.announcements()
        self._states: dict[str, str] = {}  # by topic, in the order in which a new connection is told them
        self._crossings = Counter[str]()
        self._client: Any = None
        self._changed = threading.Condition()  # guards the states, and the two that Paho's thread sets
        self._is_online = False
        self._farewell = ""
        self._hung_up_on: str | None = None  # the key of a message
        self._size_limit = math.inf
        self._size_limit_until = 0.0
        for zone in camera.zones:
            self.occupancy(zone, 0)
        for line in () if camera.has_logbook else camera.lines:
            for direction in DIRECTIONS:
                self._set(self._topics.line(line, direction), "0")
        self.availability(
            not camera.has_logbook
        )  # last, or Home Assistant would believe the states that a killed run left

    def send(self, event: Mapping[str, Any], snapshot: bytes | None = None) -> None:
        if event["event"] == "cross" and not self._camera.has_logbook:
            topic = self._topics.line(event["name"], event["direction"])
            self._crossings[topic] += 1
            self._set(topic, str(self._crossings[topic]))
        super().send(event, snapshot)

    def occupancy(self, zone: str, people: int) -> None:
        self._set(self._topics.zone(zone, "occupancy"), "ON" if people else "OFF")
        self._set(self._topics.zone(zone, "attributes"), f'{{"people": {people}}}')

    def totals(self, counts: Mapping[tuple[str, str], int]) -> None:
        for (name, what), count in counts.items():
            self._set(
                (self._topics.line if what in DIRECTIONS else self._topics.zone)(name, what), str(count)
            )

    def portrait(self, jpeg: bytes) -> None:
        with self._changed:
            if self._is_online:
                self._client.publish(self._topics.portrait, jpeg)  # not retained, or it would outlast --keep

    def availability(self, is_available: bool) -> None:
        self._set(self._topics.status, "online" if is_available else "offline")

    def _set(self, topic: str, value: str) -> None:
        with self._changed:
            if self._states.get(topic) != value:
                self._states[topic] = value
                if self._is_online:
                    self._client.publish(topic, value, retain=True)

    # What follows runs in the receiver's thread.

    def _connect(self) -> None:
        if self._is_online:
            return
        if self._client is not None:
            self._drop_client()
            self._closed.wait(_POLL_SECONDS)  # or a broker that hangs up at once would be flooded
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        if self._url.login:
            client.username_pw_set(*self._url.credentials)
        if self._tls:
            client.tls_set_context(self._tls)
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.on_connect = self._greet
        client.on_disconnect = self._lose
        client.on_message = self._hear
        self._client = client
        self._farewell = ""
        port = self._url.port or (8883 if self._tls else 1883)
        try:
            client.connect(self._url.host.strip("[]"), port, _KEEPALIVE_SECONDS)
        except (OSError, ValueError) as error:
            raise Unreachable(cause_of(error)) from None
        client.loop_start()
        with self._changed:
            self._changed.wait_for(lambda: self._is_online or self._farewell, ANSWER_SECONDS)
            if not self._is_online:
                raise Unreachable(self._farewell or "does not answer")

    def _deliver(self, message: Message) -> None:
        size = len(message.snapshot or b"")
        is_too_large = size >= self._size_limit and time.monotonic() < self._size_limit_until
        if size and not is_too_large and not self._publish(self._topics.snapshot, message.snapshot):
            if self._hung_up_on != message.key:  # once may be chance
                self._hung_up_on = message.key
                raise Failed("the connection was lost")
            log.warning(
                "%s: hangs up on a snapshot of %d bytes; raise its limit on messages", self.name, size
            )
            self._size_limit = size // 2
            self._size_limit_until = time.monotonic() + _SIZE_LIMIT_SECONDS
            self._connect()
        if not self._publish(self._topics.events, json.dumps(message.event)):
            raise Failed("the connection was lost")

    def _disconnect(self) -> None:
        """The broker sends our will only if we vanish."""
        with self._changed:
            self._states[self._topics.status] = "offline"
        if self._is_online:
            self._publish(self._topics.status, "offline", retain=True)
        self._drop_client()

    def _publish(self, topic: str, payload: bytes | str | None, retain: bool = False) -> bool:
        """Whether the broker acknowledged it before the connection ended."""
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError):  # it had ended already
            while self._is_online and not sent.is_published():
                sent.wait_for_publish(_POLL_SECONDS)
            return sent.is_published()
        return False

    def _drop_client(self) -> None:
        if self._client is not None:
            self._client.disconnect()
            self._client.loop_stop()

    # What follows runs in Paho's thread.

    def _greet(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        """A broker that was restarted may have forgotten everything."""
        with self._changed:
            if reason.is_failure:
                self._farewell = f"refuses us ({reason}); check the user and the password"
            else:
                for topic, payload in (self._states | self._announcements).items():
                    client.publish(topic, payload, retain=True)
                heard = self._topics.any_announcement, self._topics.status, self._topics.home_assistant
                client.subscribe([(topic, 0) for topic in heard])
                self._is_online = True
            self._changed.notify_all()

    def _lose(self, *_: Any) -> None:
        with self._changed:
            self._farewell = self._farewell or "hangs up; check the port, and whether it needs mqtts://"
            if self._is_online:
                self._woken.set()
            self._is_online = False
            self._changed.notify_all()

    def _hear(self, client: Any, _data: Any, message: Any) -> None:
        topic = message.topic
        payload = message.payload
        if topic == self._topics.status:
            with self._changed:
                if payload == b"offline" and self._states[topic] == "online":  # a dead connection's late will
                    client.publish(topic, "online", retain=True)
        elif topic == self._topics.home_assistant:
            for announcement in self._announcements.items() if payload == b"online" else ():
                client.publish(*announcement, retain=True)
        elif message.retain and payload and topic not in self._announcements:  # a sensor of an earlier run
            client.publish(topic, b"", retain=True)
