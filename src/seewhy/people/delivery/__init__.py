"""Delivering events to other programs, which may be slow or down, without making the detector wait."""

from seewhy.people.delivery.mqtt import Broker
from seewhy.people.delivery.receiver import Camera, Receiver
from seewhy.people.delivery.webhook import Webhook

__all__ = ["Camera", "Receiver", "receivers_for"]


def receivers_for(camera: Camera, webhook: str | None = None, mqtt: str | None = None) -> list[Receiver]:
    """Return a receiver for each URL that is given. A receiver connects only when it is entered."""
    receivers: list[Receiver] = []
    if webhook:
        receivers.append(Webhook(webhook, camera))
    if mqtt:
        receivers.append(Broker(mqtt, camera))
    return receivers
