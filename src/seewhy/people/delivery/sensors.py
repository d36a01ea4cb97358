"""A camera's MQTT topics, and the messages by which Home Assistant discovers its zones and lines."""

import json
import re
import zlib
from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from seewhy.people.camera_state import CameraState
from seewhy.people.delivery.receiver import Camera
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.urls import Url

#: The directions in which a line is crossed.
DIRECTIONS = ("in", "out")


class Topics:
    """The names of one camera's topics.

    The URL's path is the base of our topics, and its parameter `discovery` is the prefix of Home Assistant's.
    """

    def __init__(self, url: Url, camera: Camera) -> None:
        parts = urlsplit(f"//host{url.rest}")
        parameters = parse_qs(parts.query)
        base = unquote(parts.path).strip("/")
        if camera.has_logbook or not base:
            base = f"{base or 'seewhy'}/{_slug(camera.identity)}"
        discovery = parameters.pop("discovery", ["homeassistant"])[-1].strip("/")
        if parameters or "#" in url.rest or re.search(r"[+#\0]", base + discovery):
            raise SeewhyError(
                f"{url.origin}: write the URL as {url.origin}/TOPIC?discovery=PREFIX, with no + or #"
            )
        self._base = base
        self._discovery = discovery
        self._camera = camera
        self._node = _slug(base.replace("/", "_"))
        self.events = f"{base}/events"
        self.snapshot = f"{base}/snapshot"
        self.status = f"{base}/status"
        self.state = f"{base}/state"
        self.portrait = f"{base}/portrait"
        #: Where Home Assistant says that it has started.
        self.home_assistant = f"{discovery}/status"
        #: Filters that match every topic that is published to.
        self.all_written = [f"{base}/#", f"{discovery}/#"]
        #: A filter that matches the discovery topic of every sensor of this camera.
        self.any_announcement = f"{discovery}/+/{self._node}/+/config"

    def mark(self, name: str, value: str) -> str:
        """Return the topic of one value of a zone or a line, such as "occupancy" or "in"."""
        group = "lines" if name in self._camera.lines else "zones"
        return f"{self._base}/{group}/{_slug(name)}/{value}"

    def meter(self, name: str, kind: str) -> str:
        """Return the topic of a count that only events raise. Without a logbook, the total is one."""
        return self.mark(name, f"{kind}/meter" if self._camera.has_logbook else kind)

    def announcements(self) -> dict[str, str]:
        """Return the JSON that describes each sensor to Home Assistant, by its discovery topic."""
        camera = self._camera
        sensors = [self._occupancy_sensor(zone) for zone in camera.zones]
        sensors += [self._meter_sensor(line, direction) for line in camera.lines for direction in DIRECTIONS]
        if camera.has_logbook:
            sensors += [self._meter_sensor(zone, "entered") for zone in camera.zones]
            sensors.append(
                self._announcement("image", "portrait", name="last portrait", image_topic=self.portrait)
            )
        if camera.has_query:
            sensors += [self._undecided_sensor(mark) for mark in [*camera.zones, *camera.lines]]
        sensors.append(self._state_sensor())
        return dict(sensors)

    def _occupancy_sensor(self, zone: str) -> tuple[str, str]:
        return self._announcement(
            "binary_sensor",
            _slug(zone),
            name=zone,
            device_class="occupancy",
            state_topic=self.mark(zone, "occupancy"),
            json_attributes_topic=self.mark(zone, "attributes"),
        )

    def _meter_sensor(self, mark: str, kind: str) -> tuple[str, str]:
        """Home Assistant books each rise in the hour in which it comes, and takes a fall for a new start."""
        return self._announcement(
            "sensor",
            f"{_slug(mark)}-{kind}",
            name=f"{mark} {kind}",
            state_class="total_increasing",
            state_topic=self.meter(mark, kind),
        )

    def _undecided_sensor(self, mark: str) -> tuple[str, str]:
        """It is a level and no sum, since it falls as visits are judged."""
        return self._announcement(
            "sensor",
            f"{_slug(mark)}-undecided",
            name=f"{mark} undecided",
            state_class="measurement",
            state_topic=self.mark(mark, "undecided"),
        )

    def _state_sensor(self) -> tuple[str, str]:
        """It says why the others are unavailable. Only the "live" that a killed run has left is hidden."""
        is_not_live = f"{{{{ 'offline' if value == '{CameraState.LIVE}' else 'online' }}}}"
        return self._announcement(
            "sensor",
            "state",
            name="state",
            device_class="enum",
            options=list(CameraState),
            state_topic=self.state,
            availability=[{"topic": self.status}, {"topic": self.state, "value_template": is_not_live}],
            availability_mode="any",
        )

    def _announcement(self, kind: str, sensor: str, **settings: Any) -> tuple[str, str]:
        """Return the discovery topic and the JSON of one sensor. As a rule, it is available by `status`."""
        if "availability" not in settings:
            settings["availability_topic"] = self.status
        shared = {
            "unique_id": f"{self._node}/{sensor}",
            "device": {"identifiers": [self._node], "name": self._camera.identity, "manufacturer": "seewhy"},
            "origin": {"name": "seewhy", "sw_version": version("seewhy")},
        }
        return f"{self._discovery}/{kind}/{self._node}/{sensor}/config", json.dumps(settings | shared)


def _slug(name: str) -> str:
    """Return a name in the characters that Home Assistant allows in a topic, keeping names distinct."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", name).strip("_")
    if plain == name:
        return name
    checksum = zlib.crc32(ascii(name).encode())
    return f"{plain}_{checksum:08x}".lstrip("_")
