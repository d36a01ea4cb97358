"""Events over MQTT, with the state of each zone and line, and of the camera itself."""

import json
import math
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from seewhy.people.camera_state import CameraState
from seewhy.people.delivery.outbox import Message
from seewhy.people.delivery.receiver import (
    ANSWER_SECONDS,
    Camera,
    Failed,
    Receiver,
    Unreachable,
    cause_of,
    parse_receiver_url,
)
from seewhy.people.delivery.sensors import DIRECTIONS, Topics
from seewhy.runtime.errors import SeewhyError, log

try:
    from paho.mqtt import client as paho
except ImportError:
    paho = None  # type: ignore[assignment]

# Seconds of silence after which the client pings the broker.
_KEEPALIVE_SECONDS = 30
# Seconds between two checks for an acknowledgement, and between two connections.
_POLL_SECONDS = 0.2
# After the broker has hung up on a snapshot, none of even half its size is sent for so many seconds.
_SIZE_LIMIT_SECONDS = 3600


class Broker(Receiver):
    """Publishes events, and the states of the camera, to an MQTT broker.

    Events wait in the outbox. States do not, as only the latest matters: a new connection gets them all.
    Each connection has a new client, since Paho's own reconnecting would repeat a message that made the
    broker hang up.
    """

    def __init__(self, address: str, camera: Camera) -> None:
        url = parse_receiver_url(address, "an MQTT broker", ("mqtt", "mqtts"))
        super().__init__(url, camera)
        if paho is None:
            raise SeewhyError("MQTT needs paho-mqtt; install seewhy with its [mqtt] extra")
        self._tls = url.tls() if url.scheme == "mqtts" else None
        self._topics = Topics(url, camera)
        self._announcements = self._topics.announcements()
        self._states: dict[str, str] = {}  # by topic
        self._client: Any = None
        # Guards `_states`, and `_is_online` and `_connection_fault`, which Paho's thread sets.
        self._changed = threading.Condition()
        self._is_online = False
        self._connection_fault = ""
        self._refusals: dict[int, str] = {}  # why the broker refused a message, by its packet's id
        self._has_warned_of_refusal = False
        self._hung_up_on: str | None = None  # the key of the last message whose snapshot ended a connection
        self._size_limit = math.inf  # of snapshots, in bytes
        self._size_limit_until = 0.0  # by `time.monotonic`

        for zone in camera.zones:
            self.occupancy(zone, 0)
        if not camera.has_logbook:  # a logbook gives its own totals, and says when the camera is available
            for line in camera.lines:
                for direction in DIRECTIONS:
                    self._set_state(self._topics.mark(line, direction), "0")
        self.camera_state(CameraState.CONNECTING if camera.has_logbook else CameraState.LIVE)

    def occupancy(self, zone: str, people: int, undecided: int = 0) -> None:
        """Publish whether a zone is occupied, with the number of people as its attribute."""
        occupancy = "OFF"
        if people:
            occupancy = "ON"
        elif undecided:
            occupancy = "None"  # which Home Assistant shows as unknown
        attributes = {"people": people}
        if self._camera.has_query:
            attributes["undecided"] = undecided
        # The attributes come first, so that an automation that the occupancy sets off reads the new ones.
        self._set_state(self._topics.mark(zone, "attributes"), json.dumps(attributes))
        self._set_state(self._topics.mark(zone, "occupancy"), occupancy)

    def totals(self, totals: Mapping[tuple[str, str], int], meters: Mapping[tuple[str, str], int]) -> None:
        """Publish each total and each meter in a topic of its own."""
        for (mark, kind), count in totals.items():
            self._set_state(self._topics.mark(mark, kind), str(count))
        for (mark, kind), count in meters.items():
            self._set_state(self._topics.meter(mark, kind), str(count))

    def portrait(self, jpeg: bytes) -> None:
        """Publish the portrait of the latest visitor, if the broker is connected now."""
        with self._changed:
            if self._is_online:
                self._client.publish(self._topics.portrait, jpeg)  # not retained, or it would outlast --keep

    def camera_state(self, state: CameraState) -> None:
        """Publish the state, and the status "online" or "offline", in an order that never hides the state."""
        if state is CameraState.LIVE:
            self._set_state(self._topics.status, "online")
            self._set_state(self._topics.state, state)
        else:
            self._set_state(self._topics.state, state)
            self._set_state(self._topics.status, "offline")

    def _set_state(self, topic: str, value: str) -> None:
        """Remember a state for later connections, and publish it, retained, if it has changed."""
        with self._changed:
            if self._states.get(topic) != value:
                self._states[topic] = value
                if self._is_online:
                    self._client.publish(topic, value, retain=True)

    # What follows runs in the receiver's thread.

    def _connect(self) -> None:
        """Connect by MQTT 5, in which alone a broker says that it refuses a message, or else by 3.1.1."""
        for protocol in paho.MQTTv5, paho.MQTTv311:
            if not self._is_online:
                self._connect_by(protocol)
        if not self._is_online:
            raise Unreachable(self._connection_fault)

    def _connect_by(self, protocol: Any) -> None:
        """Make a new client, and wait until the broker has taken it or turned it away."""
        if self._client is not None:
            self._drop_client()
            self._closed.wait(_POLL_SECONDS)  # or a broker that hangs up at once would be flooded
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, protocol=protocol, reconnect_on_failure=False)
        if self._url.login:
            client.username_pw_set(*self._url.credentials)
        if self._tls:
            client.tls_set_context(self._tls)
        client.will_set(self._topics.status, "offline", qos=1, retain=True)
        client.on_connect = self._on_connect
        client.on_disconnect = self._on_disconnect
        client.on_message = self._on_message
        client.on_publish = self._on_publish
        self._refusals.clear()
        self._client = client
        self._connection_fault = ""
        port = self._url.port or (8883 if self._tls else 1883)
        try:
            client.connect(self._url.host.strip("[]"), port, _KEEPALIVE_SECONDS)
        except (OSError, ValueError) as error:
            raise Unreachable(cause_of(error)) from None
        client.loop_start()
        with self._changed:
            if not self._changed.wait_for(lambda: self._is_online or self._connection_fault, ANSWER_SECONDS):
                raise Unreachable("does not answer")

    def _deliver(self, message: Message) -> None:
        if message.snapshot:
            self._publish_snapshot(message.snapshot, message.key)
        sent = self._publish(self._topics.events, json.dumps(message.event))
        if sent is None:
            raise Failed("the connection was lost")
        if sent in self._refusals:  # it would refuse the next event too, so they all wait
            raise Unreachable(f"refuses the events ({self._refusals[sent]})")

    def _publish_snapshot(self, jpeg: bytes, key: str) -> None:
        """Publish a snapshot, or leave it out if it is too large. A broker shows that only by hanging up."""
        size = len(jpeg)
        if size >= self._size_limit and time.monotonic() < self._size_limit_until:
            return
        if self._publish(self._topics.snapshot, jpeg) is not None:
            return
        if self._hung_up_on != key:  # once may be chance
            self._hung_up_on = key
            raise Failed("the connection was lost")
        log.warning("%s: hangs up on a snapshot of %d bytes; raise its limit on messages", self.name, size)
        self._size_limit = size // 2
        self._size_limit_until = time.monotonic() + _SIZE_LIMIT_SECONDS
        self._connect()

    def _disconnect(self) -> None:
        """Publish "offline" and disconnect. The broker sends our last will only if we vanish without this."""
        self._set_state(self._topics.state, CameraState.STOPPED)
        with self._changed:
            self._states[self._topics.status] = "offline"
        if self._is_online:
            self._publish(self._topics.status, "offline", retain=True)
        self._drop_client()

    def _publish(self, topic: str, payload: bytes | str, retain: bool = False) -> int | None:
        """Publish with QoS 1. Return the packet's id once the broker answers, or None if it hangs up."""
        sent = self._client.publish(topic, payload, qos=1, retain=retain)
        with suppress(RuntimeError):  # it had hung up already
            while self._is_online and not sent.is_published():
                sent.wait_for_publish(_POLL_SECONDS)
            if sent.is_published():
                return sent.mid
        return None

    def _drop_client(self) -> None:
        if self._client is not None:
            self._client.disconnect()
            self._client.loop_stop()

    # What follows runs in Paho's thread.

    def _on_connect(self, client: Any, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        """Publish every state and sensor, since a broker that was restarted may have forgotten them."""
        with self._changed:
            if reason.is_failure:
                self._connection_fault = f"refuses us ({reason}); check the user and the password"
            else:
                # The status comes last, or Home Assistant would believe the states that a killed run left.
                for topic in sorted(self._states, key=lambda topic: topic == self._topics.status):
                    client.publish(topic, self._states[topic], retain=True)
                self._announce_sensors(client)
                topics = [self._topics.any_announcement, self._topics.status, self._topics.home_assistant]
                client.subscribe([(topic, 0) for topic in topics])
                self._is_online = True
            self._changed.notify_all()

    def _announce_sensors(self, client: Any) -> None:
        for topic, description in self._announcements.items():
            client.publish(topic, description, qos=1, retain=True)  # QoS 1, so that a refusal is told

    def _on_publish(self, _client: Any, _data: Any, packet: int, reason: Any, _properties: Any) -> None:
        """Note whether the broker has refused a message, and warn of the first that it does."""
        if not reason.is_failure:
            self._refusals.pop(packet, None)  # ids come round again
            return
        self._refusals[packet] = str(reason)
        if not self._has_warned_of_refusal:
            self._has_warned_of_refusal = True
            needed = " and ".join(self._topics.all_written)
            log.warning("%s: refuses a message (%s); let this user write to %s", self.name, reason, needed)

    def _on_disconnect(self, *_: Any) -> None:
        """Note that the connection has ended, and wake the receiver's thread to make a new one."""
        with self._changed:
            if not self._connection_fault:
                self._connection_fault = "hangs up; check the port, and whether it needs mqtts://"
            if self._is_online:
                self._woken.set()
            self._is_online = False
            self._changed.notify_all()

    def _on_message(self, client: Any, _data: Any, message: Any) -> None:
        """Correct what the broker holds about this camera, and announce it again to a new Home Assistant."""
        topic = message.topic
        payload = message.payload
        if topic == self._topics.status:
            with self._changed:
                # The last will of an earlier connection can arrive after the present one has begun.
                if payload == b"offline" and self._states[topic] == "online":
                    client.publish(topic, "online", retain=True)
        elif topic == self._topics.home_assistant:
            if payload == b"online":
                self._announce_sensors(client)
        elif message.retain and payload and topic not in self._announcements:
            client.publish(topic, b"", retain=True)  # which removes a sensor that only an earlier run had
