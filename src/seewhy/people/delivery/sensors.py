"""A camera's MQTT topics, and its zones and lines as sensors that Home Assistant discovers."""

import json
import re
import zlib
from importlib.metadata import version
from urllib.parse import parse_qs, unquote, urlsplit

from seewhy.people.delivery.receiver import Camera
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.urls import Url

DIRECTIONS = ("in", "out")


class Topics:
    """The URL's path is the base of our topics, and its `discovery` is Home Assistant's prefix."""

    def __init__(self, url: Url, camera: Camera) -> None:
        parts = urlsplit(f"//host{url.rest}")
        settings = parse_qs(parts.query)
        base = unquote(parts.path).strip("/")
        if camera.has_logbook or not base:
            base = f"{base or 'seewhy'}/{_slug(camera.identity)}"
        discovery = settings.pop("discovery", ["homeassistant"])[-1].strip("/")
        if settings or "#" in url.rest or re.search(r"[+#\0]", base + discovery):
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
        self.home_assistant = f"{discovery}/status"
        self.any_announcement = f"{discovery}/+/{self._node}/+/config"

    def zone(self, name: str, value: str) -> str:
        return f"{self._base}/zones/{_slug(name)}/{value}"

    def line(self, name: str, direction: str) -> str:
        return f"{self._base}/lines/{_slug(name)}/{direction}"

    def announcements(self) -> dict[str, str]:
        """The discovery topic of each sensor, and what Home Assistant reads there."""
        # A logbook's totals may be corrected. Any other starts again at 0, and is then added to the last.
        growth = "total" if self._camera.has_logbook else "total_increasing"
        zones = [
            self._announcement(
                "binary_sensor",
                _slug(zone),
                name=zone,
                device_class="occupancy",
                state_topic=self.zone(zone, "occupancy"),
                json_attributes_topic=self.zone(zone, "attributes"),
            )
            for zone in self._camera.zones
        ]
        lines = [
            self._announcement(
                "sensor",
                f"{_slug(line)}-{direction}",
                name=f"{line} {direction}",
                state_class=growth,
                state_topic=self.line(line, direction),
            )
            for line in self._camera.lines
            for direction in DIRECTIONS
        ]
        kept = [
            self._announcement(
                "sensor",
                f"{_slug(zone)}-entered",
                name=f"{zone} entered",
                state_class=growth,
                state_topic=self.zone(zone, "entered"),
            )
            for zone in self._camera.zones
        ]
        kept.append(self._announcement("image", "portrait", name="last portrait", image_topic=self.portrait))
        return dict(zones + lines + kept * self._camera.has_logbook)

    def _announcement(self, kind: str, sensor: str, **settings: str) -> tuple[str, str]:
        shared = {
            "unique_id": f"{self._node}/{sensor}",
            "availability_topic": self.status,
            "device": {"identifiers": [self._node], "name": self._camera.identity, "manufacturer": "seewhy"},
            "origin": {"name": "seewhy", "sw_version": version("seewhy")},
        }
        return f"{self._discovery}/{kind}/{self._node}/{sensor}/config", json.dumps(settings | shared)


def _slug(name: str) -> str:
    """A name in the characters that Home Assistant allows in a topic. Different names stay different."""
    plain = re.sub(r"[^a-zA-Z0-9_-]+", "_", name).strip("_")
    return name if plain == name else f"{plain}_{zlib.crc32(ascii(name).encode()):08x}".lstrip("_")
