"""The queue of events on disk: a folder that only its user can read, with one numbered file for each event.

A file appears by a rename and is removed once its event has arrived, so a kill loses nothing. Files, unlike
rows of a database, can be removed from a full disk, and one that a power cut damages costs no other.
"""

import hashlib
import json
import os
import shutil
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim

_FREE_BYTES_LEFT = 200_000_000  # snapshots leave this much of the disk to events and to other programs
_MEMORY_BYTES = 32 << 20  # for what the disk does not take
# A file's suffix tells when its event is tried: in its turn, at a quiet moment, or in the next run.
_WAITING, POSTPONED, REFUSED = ".event", ".postponed", ".refused"


@dataclass(frozen=True)
class Message:
    """An event with its JPEG, if it has one. `key` is the same at every try, also in a later run."""

    key: str
    event: dict[str, Any]
    snapshot: bytes | None = None


@contextmanager
def outbox_for(address: str, name: str) -> Iterator["Outbox"]:
    """The queue that earlier runs left for `address`. Runs at the same time each get one of their own."""
    state = Path(os.environ.get("SEEWHY_STATE") or user_state_path("seewhy", appauthor=False)).expanduser()
    digest = hashlib.sha256(ascii(address).encode()).hexdigest()[:16]
    with suppress(OSError):  # `Outbox.put` will say so
        (state / "outbox").mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        for number in count(1):
            folder = state / "outbox" / f"{digest}-{number}"
            with suppress(SeewhyError):
                stack.enter_context(claim(folder))
                break
        with suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
        yield Outbox(folder, name)
        with suppress(OSError):  # it stays if it holds anything
            folder.rmdir()


class Outbox:
    """Messages in the order of their numbers. One thread puts them in, and another takes them out.

    `name` is the receiver's, for warnings.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        self._name = name
        self.waiting = 0
        self.aside = Counter[str]()  #: how many are `POSTPONED` and `REFUSED`
        self.lost = 0  #: for lack of both disk and memory
        self._in_memory: dict[int, bytes] = {}
        self._memory_bytes = 0
        self._first = self._end = 0  # no number outside this range waits
        self._turn = threading.Lock()
        for number in self._stored(_WAITING):
            self._first = min(self._first, number) if self.waiting else number
            self._end, self.waiting = max(self._end, number + 1), self.waiting + 1
        self._end = max(self._end, max(chain(self._stored(POSTPONED), self._stored(REFUSED)), default=-1) + 1)
        self._first = self._first if self.waiting else self._end
        self.recall(POSTPONED)
        self.recall(REFUSED)

    @property
    def unsaved(self) -> int:
        """The waiting messages that will not outlast the run."""
        return len(self._in_memory)

    def put(self, message: Message) -> None:
        head = json.dumps([message.key, message.event]).encode() + b"\n"
        picture = message.snapshot or b""
        with self._turn:
            try:
                is_roomy = shutil.disk_usage(self.folder).free > _FREE_BYTES_LEFT
                if picture and not is_roomy and self.waiting:
                    picture = b""
                self._write(head + picture)
            except OSError as error:
                if not self._hold(head + picture, error):
                    return
            self._end, self.waiting = self._end + 1, self.waiting + 1

    def following(self, number: int = -1) -> tuple[int, Message] | None:
        """The first message after `number`, and its own number."""
        with self._turn:
            while self._first < self._end and not self._holds(self._first):
                self._first += 1
            for later in filter(self._holds, range(max(number + 1, self._first), self._end)):
                try:
                    data = self._in_memory.get(later) or self._path(later).read_bytes()
                    head, _, picture = data.partition(b"\n")
                    key, event = json.loads(head)
                    return later, Message(key, event, picture or None)
                except (OSError, ValueError):
                    log.warning("%s: is damaged, as by a power cut; its event is lost", self._path(later))
                    self._remove(later)
            return None

    def remove(self, number: int) -> None:
        with self._turn:
            self._remove(number)

    def set_aside(self, number: int, kind: str) -> None:
        """Take a message out of the queue, and keep it until its `kind` is recalled."""
        with self._turn:
            try:
                self._path(number).replace(self._path(number, kind))
                self.aside[kind] += 1
            except OSError:
                self.lost += 1
            self._remove(number)

    def recall(self, kind: str) -> int:
        """Put the messages of a kind at the end of the queue, and return the number of its last message."""
        with self._turn, suppress(OSError):
            self.aside[kind] = 0
            for number in sorted(self._stored(kind)):
                self._path(number, kind).replace(self._path(self._end))
                self._end, self.waiting = self._end + 1, self.waiting + 1
        return self._end - 1

    def _remove(self, number: int) -> None:
        self._memory_bytes -= len(self._in_memory.pop(number, b""))
        self._first += number == self._first
        self.waiting -= 1
        with suppress(OSError):
            self._path(number).unlink()

    def _write(self, data: bytes) -> None:
        partial = self.folder / "partial"
        partial.write_bytes(data)
        partial.replace(self._path(self._end))

    def _hold(self, data: bytes, error: OSError) -> bool:
        """Keep in memory what the disk did not take, if there is room."""
        if self._memory_bytes + len(data) > _MEMORY_BYTES:
            self.lost += 1
            if self.lost == 1:
                log.warning("%s: neither the disk nor the memory has room; events are lost", self._name)
            return False
        if len(self._in_memory) == 1:  # one alone is on its way
            cause = f"{self.folder} cannot be written ({error.strerror})"
            log.warning(
                "%s: events wait in memory, as %s; set SEEWHY_STATE to another folder", self._name, cause
            )
        self._in_memory[self._end] = data
        self._memory_bytes += len(data)
        return True

    def _holds(self, number: int) -> bool:
        return number in self._in_memory or os.path.exists(self._path(number))  # noqa: PTH110

    def _path(self, number: int, suffix: str = _WAITING) -> Path:
        return self.folder / f"{number:012d}{suffix}"

    def _stored(self, suffix: str) -> Iterator[int]:
        with suppress(OSError), os.scandir(self.folder) as entries:
            for entry in entries:
                if entry.name.endswith(suffix) and (stem := entry.name.removesuffix(suffix)).isdecimal():
                    yield int(stem)
