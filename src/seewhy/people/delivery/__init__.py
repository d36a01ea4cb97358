"""Delivering events to other programs, which may be slow or down, without making the detector wait."""

from seewhy.people.delivery.mqtt import Broker
from seewhy.people.delivery.receiver import Camera, Receiver
from seewhy.people.delivery.webhook import Webhook

__all__ = ["Camera", "Receiver", "receivers_for"]


def receivers_for(camera: Camera, webhook: str | None = None, mqtt: str | None = None) -> list[Receiver]:
    """A receiver for each URL that is given. None connects before it is entered."""
    return [kind(url, camera) for kind, url in [(Webhook, webhook), (Broker, mqtt)] if url]
