"""What every protocol shares: a thread that empties the outbox in order, and what it does about a failure."""

import ssl
import threading
import time
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

from seewhy.people.delivery.outbox import POSTPONED, REFUSED, Message, outbox_for
from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.urls import Url, distrust

ANSWER_SECONDS = 10
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 30  # between tries, in seconds
_SHORTENED_PAUSE = 2  # a new event, or the end of the run, cuts a longer pause down to this
_FIRST_RECALL, _LONGEST_RECALL = 5, 3600  # seconds between the tries of postponed events
_TRIES_IN_ORDER = 3  # before later events are tried, to learn whether the fault is this event's own
_LATER_EVENTS_TRIED = 10  # between two pauses
_LAST_PATIENCE, _LAST_SECONDS = 5, 30  # when the run ends: the wait for each event, and for all if it is live
_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Camera:
    """What a receiver is told about. `identity` differs between cameras whose `name` is the same."""

    name: str
    identity: str
    zones: Sequence[str] = ()
    lines: Sequence[str] = ()
    is_live: bool = False
    has_logbook: bool = False  # which keeps its totals, and may have other cameras


class Unreachable(Exception):
    """No event can be delivered now. The receiver may have asked for a pause of some `seconds`."""

    def __init__(self, cause: str, seconds: float = 0) -> None:
        super().__init__(cause)
        self.seconds = seconds


class Failed(Exception):
    """The receiver did not take an event. The fault may be the event's or its own."""


class Refused(Failed):
    """The receiver will not take this event as it is."""


class Receiver:
    """Delivers events while it is entered. No method but `__exit__` waits for the network."""

    def __init__(self, url: Url, camera: Camera) -> None:
        self.name = url.origin  # the path of a webhook is often its only secret
        self._url = url
        self._camera = camera
        self._woken = threading.Event()
        self._closed = threading.Event()
        self._fault: str | None = None
        self._progress_at = self._busy_until = self._postponed_at = 0.0  # by time.monotonic()
        self._recall_pause: float = _FIRST_RECALL
        self._has_failed_up_to = self._is_well_up_to = -1  # numbers in the outbox; see `_try_later_events`

    def send(self, event: Mapping[str, Any], snapshot: bytes | None = None) -> None:
        """`snapshot` is a JPEG."""
        self._outbox.put(Message(str(uuid.uuid4()), dict(event), snapshot))
        self._woken.set()

    def occupancy(self, zone: str, people: int) -> None:
        """How many people are in a zone now. A receiver of events alone has no use for it."""

    def totals(self, counts: Mapping[tuple[str, str], int]) -> None:
        """A logbook's totals, by a line's name and "in" or "out", or by a zone's name and "entered"."""

    def portrait(self, jpeg: bytes) -> None:
        """The latest visitor's."""

    def availability(self, is_available: bool) -> None:
        """Whether the camera gives pictures now. It does until this says otherwise."""

    def __enter__(self) -> Self:
        self._held = ExitStack()
        address = f"{self._url.address(with_login=False)} {self._camera.identity}"
        self._outbox = self._held.enter_context(outbox_for(address, self.name))
        if self._outbox.waiting:
            log.info("%s: sending %s from an earlier run", self.name, _events(self._outbox.waiting))
        self._thread = threading.Thread(target=self._work, name="seewhy delivery", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._held:
            try:
                self._wait_for_the_rest()
            finally:
                self._closed.set()
                self._woken.set()
                self._thread.join(_LAST_PATIENCE / 2)  # it may be waiting for a host that does not answer
        outbox = self._outbox
        if kept := outbox.waiting - outbox.unsaved + outbox.aside.total():
            message = "%s: %s could not be delivered; the next run sends what waits in %s"
            log.warning(message, self.name, _events(kept), outbox.folder)
        if lost := outbox.lost + outbox.unsaved:
            log.warning("%s: %s could be neither delivered nor stored", self.name, _events(lost))

    def _wait_for_the_rest(self) -> None:
        self._progress_at = ended = time.monotonic()
        if self._outbox.aside[POSTPONED] and not self._outbox.waiting:
            self._is_well_up_to = self._outbox.recall(POSTPONED)
        self._woken.set()
        while self._outbox.waiting:
            now = time.monotonic()
            excused = min(self._busy_until, self._progress_at + _LAST_SECONDS)
            is_stuck = now > max(self._progress_at, excused) + _LAST_PATIENCE
            if is_stuck or (self._camera.is_live and now > ended + _LAST_SECONDS):
                return
            time.sleep(_POLL_SECONDS)

    # What follows runs in the thread.

    def _connect(self) -> None:
        """Be connected, if the protocol keeps a connection, or raise `Unreachable`."""

    def _disconnect(self) -> None:
        """Take leave, as the run ends."""

    def _deliver(self, message: Message) -> None:
        """Try once, and raise `Unreachable` or `Failed` unless the message has arrived."""
        raise NotImplementedError

    def _work(self) -> None:
        pause = _FIRST_PAUSE
        failures = 0
        while not self._closed.is_set():
            self._woken.clear()
            try:
                self._connect()
                if entry := self._outbox.following():
                    self._settle(*entry)
            except (Unreachable, Failed) as fault:
                self._report(f"{fault}; trying again")
                failures += isinstance(fault, Failed)
                may_be_its_own = isinstance(fault, Failed) and failures >= _TRIES_IN_ORDER
                if not (may_be_its_own and entry and self._try_later_events(entry[0])):
                    self._pause(pause, asked=fault.seconds if isinstance(fault, Unreachable) else 0)
                    pause = min(2 * pause, _LONGEST_PAUSE)
            else:
                self._report(None)
                pause = _FIRST_PAUSE
                failures = 0
                if entry is None:
                    self._idle()
        self._disconnect()

    def _pause(self, seconds: float, asked: float) -> None:
        self._busy_until = time.monotonic() + asked if asked else 0
        least = max(asked, min(seconds, _SHORTENED_PAUSE))
        if not self._closed.wait(least):
            self._woken.wait(seconds - least)

    def _idle(self) -> None:
        """Wait for an event, or until the postponed ones are due for one more try each."""
        if not self._outbox.aside[POSTPONED]:
            self._recall_pause = _FIRST_RECALL
            self._woken.wait()
        elif not self._woken.wait(self._postponed_at + self._recall_pause - time.monotonic()):
            self._recall_pause = min(2 * self._recall_pause, _LONGEST_RECALL)
            self._is_well_up_to = self._outbox.recall(POSTPONED)

    def _settle(self, number: int, message: Message) -> None:
        """Take a message out of the queue, as delivered or as set aside, or else raise why it must wait."""
        try:
            self._deliver(message)
        except Failed as fault:
            if not isinstance(fault, Refused) and number > self._is_well_up_to:
                raise
            if message.snapshot is not None:
                self._connect()
                self._settle(number, replace(message, snapshot=None))
                return
            if not self._outbox.aside.total() and self._recall_pause == _FIRST_RECALL:
                log.warning("%s: %s; the event is set aside in %s", self.name, fault, self._outbox.folder)
            self._outbox.set_aside(number, REFUSED if isinstance(fault, Refused) else POSTPONED)
            self._postponed_at = time.monotonic()
        else:
            self._outbox.remove(number)
        self._progress_at = time.monotonic()

    def _try_later_events(self, first: int) -> bool:
        """Whether a later event gets through. If so, those before it are at fault if they fail again."""
        for _ in range(_LATER_EVENTS_TRIED):
            entry = self._outbox.following(max(first, self._has_failed_up_to))
            if entry is None or self._closed.is_set():
                self._has_failed_up_to = first
                break
            try:
                self._connect()
                self._deliver(entry[1])
            except Unreachable as fault:
                self._pause(0, fault.seconds)
                break
            except Failed:
                self._has_failed_up_to = entry[0]
            else:
                self._outbox.remove(entry[0])
                self._is_well_up_to = entry[0]
                return True
        return False

    def _report(self, fault: str | None) -> None:
        """Say when things go wrong and when they are well again, and not at every try."""
        if fault != self._fault and not self._closed.is_set():
            if fault is None:
                log.info("%s: is reached again", self.name)
            else:
                log.warning("%s: %s", self.name, fault)
        self._fault = fault


def receivers_url(text: str, what: str, schemes: Sequence[str]) -> Url:
    url = Url.parse(text)
    if url is None or url.scheme not in schemes or not url.host:
        raise SeewhyError(
            f"the URL of {what} must begin with {' or '.join(f'{each}://HOST' for each in schemes)}"
        )
    return url


def cause_of(error: BaseException) -> str:
    """The cause alone, since the text of an error may repeat what was sent."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return distrust(error)
    if isinstance(error, TimeoutError):
        return "does not answer"
    return f"cannot be reached ({getattr(error, 'strerror', None) or type(error).__name__})"


def _events(count: int) -> str:
    return f"{count} event{'s' * (count != 1)}"
