"""What the webhook and MQTT share: a thread that empties the outbox, and the rule for retries.

Events are sent in order. While the receiver cannot be reached, they all wait. An event that the receiver
fails on three times, or refuses, is set aside, so that it does not hold up the rest. Whenever no other event
waits, in this run or a later one, those that were set aside are offered again in turn.
"""

import ssl
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

from seewhy.people.camera_state import CameraState
from seewhy.people.delivery.outbox import Message, QueuedMessage, outbox_for
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.urls import Url, untrusted_certificate_message

#: Seconds to wait for a receiver's answer.
ANSWER_SECONDS = 10
# Tries of one event before it is set aside.
_TRIES = 3
# Seconds of pause after a failure. They double with each further one.
_FIRST_PAUSE = 0.25
# Seconds of pause at most.
_LONGEST_PAUSE = 30
# When the run ends, delivery goes on until none has succeeded for so many seconds.
_CLOSING_IDLE_SECONDS = 5
# When a live run ends, delivery goes on for so many seconds at most.
_CLOSING_LIMIT_SECONDS = 30
# Seconds between two checks of the outbox while the run is ending.
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Camera:
    """What a receiver knows of the camera whose events it gets. Zones and lines are given by name."""

    name: str
    #: Differs between cameras whose `name` is the same.
    identity: str
    zones: Sequence[str] = ()
    lines: Sequence[str] = ()
    is_live: bool = False
    #: Whether a logbook keeps its totals. That logbook may have other cameras.
    has_logbook: bool = False
    #: Whether only the visits that match a query are told, so that some may be undecided.
    has_query: bool = False


class Unreachable(Exception):
    """No event can be delivered now. The receiver may have asked for a pause of some `seconds`."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Failed(Exception):
    """The receiver did not take an event. The fault may be the event's or its own."""


class Refused(Failed):
    """The receiver will not take this event as it is, so there is no use in trying again at once."""


class Receiver:
    """A context manager that delivers events while it is entered. Only `__exit__` waits for the network.

    A protocol is a subclass with `_deliver`, and with `_connect` and `_disconnect` if it keeps a connection.
    """

    def __init__(self, url: Url, camera: Camera) -> None:
        self.name = url.origin  # the path of a webhook is often its only secret
        self._url = url
        self._camera = camera
        self._woken = threading.Event()  # set when there is something new for the thread to do
        self._closed = threading.Event()
        self._failed_tries = 0  # of the first event in the outbox
        self._pause: float = _FIRST_PAUSE
        self._reported_fault: str | None = None
        # By `time.monotonic`: when an event was last delivered, and when a pause that was asked for ends.
        self._delivered_at = 0.0
        self._busy_until = 0.0

    def send(self, event: Mapping[str, Any], snapshot: bytes | None = None) -> None:
        """Put an event in the outbox, with its `snapshot`, which is a JPEG."""
        self._outbox.put(Message(str(uuid.uuid4()), dict(event), snapshot))
        self._woken.set()

    # The next four publish the camera's state. A protocol that carries events alone ignores them.

    def occupancy(self, zone: str, people: int, undecided: int = 0) -> None:
        """Publish how many people are in a zone now, and how many more the query cannot judge."""

    def totals(self, totals: Mapping[tuple[str, str], int], meters: Mapping[tuple[str, str], int]) -> None:
        """Publish counts, by a mark's name and a kind such as "in". `News` tells the two sorts apart."""

    def portrait(self, jpeg: bytes) -> None:
        """Publish the portrait of the latest visitor."""

    def camera_state(self, state: CameraState) -> None:
        """Publish whether the camera counts now, or why it does not."""

    def __enter__(self) -> Self:
        self._resources = ExitStack()
        address = f"{self._url.address(with_login=False)} {self._camera.identity}"
        self._outbox = self._resources.enter_context(outbox_for(address, self.name))
        if self._outbox.size:
            log.info("%s: sending %s from an earlier run", self.name, _events(self._outbox.size))
        self._thread = threading.Thread(target=self._work, name="seewhy delivery", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._resources:
            try:
                self._wait_for_the_rest()
            finally:
                self._closed.set()
                self._woken.set()
                self._thread.join(_CLOSING_IDLE_SECONDS / 2)  # it may wait for a host that does not answer
        stored = self._outbox.size - self._outbox.unsaved
        if stored:
            message = "%s: %s could not be delivered; the next run sends what waits in %s"
            log.warning(message, self.name, _events(stored), self._outbox.folder)
        lost = self._outbox.lost + self._outbox.unsaved
        if lost:
            log.warning("%s: %s could be neither delivered nor stored", self.name, _events(lost))

    def _wait_for_the_rest(self) -> None:
        """Wait until the outbox is empty, or deliveries have stalled."""
        ended_at = time.monotonic()
        self._woken.set()
        while self._outbox.size:
            now = time.monotonic()
            idle_since = max(ended_at, self._delivered_at)
            if self._busy_until > idle_since:  # a pause that the receiver asked for is excused, up to a limit
                idle_since = min(self._busy_until, idle_since + _CLOSING_LIMIT_SECONDS)
            if now > idle_since + _CLOSING_IDLE_SECONDS:
                return
            if self._camera.is_live and now > ended_at + _CLOSING_LIMIT_SECONDS:
                return
            time.sleep(_POLL_SECONDS)

    # What follows runs in the thread.

    def _connect(self) -> None:
        """Connect, unless there is a connection already, or raise `Unreachable`."""

    def _disconnect(self) -> None:
        """Close the connection, as the run ends."""

    def _deliver(self, message: Message) -> None:
        """Try once, and raise `Unreachable` or `Failed` unless the message has arrived."""
        raise NotImplementedError

    def _work(self) -> None:
        """Deliver the outbox's messages as they come, until the receiver is closed."""
        while not self._closed.is_set():
            self._woken.clear()
            try:
                self._connect()
                queued = self._outbox.first()
                if queued is None:
                    self._note_success()
                    self._woken.wait()
                else:
                    self._offer(queued)
            except Unreachable as fault:
                self._report(fault)
                self._back_off(fault.seconds)
        self._disconnect()

    def _offer(self, queued: QueuedMessage) -> None:
        """Give a message one try, and then remove it, leave it for its next try, or set it aside."""
        try:
            self._deliver(queued.message)
        except Failed as fault:
            self._failed_tries += 1
            is_last_try = queued.is_set_aside or isinstance(fault, Refused) or self._failed_tries >= _TRIES
            if not is_last_try:
                self._report(fault)
                self._closed.wait(_FIRST_PAUSE * 2 ** (self._failed_tries - 1))
                return
            if not self._arrives_without_snapshot(queued.message):
                self._set_aside(queued, fault)
                return
        self._outbox.remove(queued)
        self._delivered_at = time.monotonic()
        self._note_success()

    def _arrives_without_snapshot(self, message: Message) -> bool:
        """Try a failed event again without its snapshot, if it has one, and return whether it arrived."""
        if message.snapshot is None:
            return False
        self._connect()
        try:
            self._deliver(replace(message, snapshot=None))
        except Failed:
            return False
        return True

    def _set_aside(self, queued: QueuedMessage, fault: Failed) -> None:
        if not self._outbox.has_set_aside:  # one warning stands for all that follow
            log.warning("%s: %s; the event is set aside in %s", self.name, fault, self._outbox.folder)
        self._outbox.set_aside(queued)
        self._failed_tries = 0
        if queued.is_set_aside:  # nothing else is waiting, so the same messages would come round at once
            self._back_off()

    def _back_off(self, asked_seconds: float = 0) -> None:
        """Pause, and double the next pause. A new event cuts it short, but not below what was asked for."""
        if asked_seconds:
            self._busy_until = time.monotonic() + asked_seconds
        least = max(asked_seconds, _FIRST_PAUSE)
        if not self._closed.wait(least):
            self._woken.wait(max(0, self._pause - least))
        self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _report(self, fault: Exception) -> None:
        """Warn of a fault when it begins, and not at every try."""
        if str(fault) != self._reported_fault and not self._closed.is_set():
            log.warning("%s: %s; trying again", self.name, fault)
        self._reported_fault = str(fault)

    def _note_success(self) -> None:
        """Forget the failures so far, and say that the fault has ended if one was reported."""
        if self._reported_fault is not None and not self._closed.is_set():
            log.info("%s: is reached again", self.name)
        self._reported_fault = None
        self._failed_tries = 0
        self._pause = _FIRST_PAUSE


def parse_receiver_url(text: str, what: str, schemes: Sequence[str]) -> Url:
    """Return the URL in `text`, which must have a host and one of `schemes`. `what` names it in the error."""
    url = Url.parse(text)
    if url is None or url.scheme not in schemes or not url.host:
        beginnings = " or ".join(f"{scheme}://HOST" for scheme in schemes)
        raise SeewhyError(f"the URL of {what} must begin with {beginnings}")
    return url


def cause_of(error: BaseException) -> str:
    """Describe a network error without its own text, which may repeat what was sent."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return untrusted_certificate_message(error)
    if isinstance(error, TimeoutError):
        return "does not answer"
    return f"cannot be reached ({getattr(error, 'strerror', None) or type(error).__name__})"


def _events(count: int) -> str:
    return "1 event" if count == 1 else f"{count} events"
