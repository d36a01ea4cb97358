"""A camera's MQTT topics, and the messages by which Home Assistant discovers its zones and lines."""

import json
import re
import zlib
from importlib.metadata import version
from urllib.parse import parse_qs, unquote, urlsplit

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
        self.portrait = f"{base}/portrait"
        #: Where Home Assistant says that it has started.
        self.home_assistant = f"{discovery}/status"
        #: A filter that matches the discovery topic of every sensor of this camera.
        self.any_announcement = f"{discovery}/+/{self._node}/+/config"

    def zone(self, name: str, value: str) -> str:
        """Return the topic of a zone's "occupancy", "attributes" or "entered"."""
        return f"{self._base}/zones/{_slug(name)}/{value}"

    def line(self, name: str, direction: str) -> str:
        """Return the topic of the number of crossings of a line in one of `DIRECTIONS`."""
        return f"{self._base}/lines/{_slug(name)}/{direction}"

    def announcements(self) -> dict[str, str]:
        """Return the JSON that describes each sensor to Home Assistant, by its discovery topic."""
        # A logbook's totals may fall when they are corrected. Without one, each run counts from 0 again, and
        # "total_increasing" tells Home Assistant to add the new count to the old.
        state_class = "total" if self._camera.has_logbook else "total_increasing"
        sensors = []
        for zone in self._camera.zones:
            occupancy = self._announcement(
                "binary_sensor",
                _slug(zone),
                name=zone,
                device_class="occupancy",
                state_topic=self.zone(zone, "occupancy"),
                json_attributes_topic=self.zone(zone, "attributes"),
            )
            sensors.append(occupancy)
        for line in self._camera.lines:
            for direction in DIRECTIONS:
                crossings = self._announcement(
                    "sensor",
                    f"{_slug(line)}-{direction}",
                    name=f"{line} {direction}",
                    state_class=state_class,
                    state_topic=self.line(line, direction),
                )
                sensors.append(crossings)
        if self._camera.has_logbook:
            for zone in self._camera.zones:
                entries = self._announcement(
                    "sensor",
                    f"{_slug(zone)}-entered",
                    name=f"{zone} entered",
                    state_class=state_class,
                    state_topic=self.zone(zone, "entered"),
                )
                sensors.append(entries)
            sensors.append(
                self._announcement("image", "portrait", name="last portrait", image_topic=self.portrait)
            )
        return dict(sensors)

    def _announcement(self, kind: str, sensor: str, **settings: str) -> tuple[str, str]:
        """Return the discovery topic and the JSON of one sensor."""
        shared = {
            "unique_id": f"{self._node}/{sensor}",
            "availability_topic": self.status,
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
