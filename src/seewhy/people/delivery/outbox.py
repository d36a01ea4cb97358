"""The queue of events on disk: a folder that only its user can read, with one numbered file for each event.

A file appears by a rename and is removed once its event has arrived, so a kill loses nothing. Files, unlike
rows of a database, can be removed from a full disk, and one that a power cut damages costs no other.

A file holds a line of JSON, `[key, event]`, and then the bytes of the snapshot, if there is one.
"""

import hashlib
import json
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.locking import claim

# Snapshots leave this many bytes of the disk to events and to other programs.
_FREE_BYTES_LEFT = 200_000_000
# Bytes of messages that are kept in memory when the disk does not take them.
_MEMORY_BYTES = 32 << 20
# The suffix of a message that waits for its turn. One with any other suffix has been set aside.
_WAITING_SUFFIX = ".event"
_SET_ASIDE_SUFFIX = ".postponed"


@dataclass(frozen=True)
class Message:
    """An event with its JPEG, if it has one. `key` is the same at every try, also in a later run."""

    key: str
    event: dict[str, Any]
    snapshot: bytes | None = None


@dataclass(frozen=True)
class QueuedMessage:
    """A message at the front of an outbox, and whether it has been set aside before."""

    message: Message
    is_set_aside: bool


@contextmanager
def outbox_for(address: str, name: str) -> Iterator["Outbox"]:
    """Yield the outbox that earlier runs left for `address`. Runs at the same time each get their own."""
    state = Path(os.environ.get("SEEWHY_STATE") or user_state_path("seewhy", appauthor=False)).expanduser()
    digest = hashlib.sha256(ascii(address).encode()).hexdigest()[:16]
    with suppress(OSError):  # `Outbox.put` will report it
        (state / "outbox").mkdir(0o700, parents=True, exist_ok=True)
    with ExitStack() as stack:
        for number in count(1):
            folder = state / "outbox" / f"{digest}-{number}"
            with suppress(SeewhyError):  # another run has this folder
                stack.enter_context(claim(folder))
                break
        with suppress(OSError):
            folder.mkdir(0o700, exist_ok=True)
        yield Outbox(folder, name)
        with suppress(OSError):  # it stays if it holds anything
            folder.rmdir()


class Outbox:
    """Two queues of messages in one folder: those that wait for their turn, and those that were set aside.

    Any thread may `put`. One thread takes the `first` message, and then may `remove` it or `set_aside` it.
    `name` is the receiver's, for warnings.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.folder = folder
        #: How many messages were dropped, for lack of both disk and memory.
        self.lost = 0
        self._name = name
        self._lock = threading.Lock()
        # The queues hold the names of the files.
        self._waiting: deque[str] = deque()
        self._set_aside: deque[str] = deque()
        # The content of the files that could not be written, by name.
        self._in_memory: dict[str, bytes] = {}
        self._memory_bytes = 0
        self._next_number = 0
        for number, file in _numbered_files(folder):
            queue = self._waiting if file.endswith(_WAITING_SUFFIX) else self._set_aside
            queue.append(file)
            self._next_number = number + 1

    @property
    def size(self) -> int:
        """The number of messages, with those that are set aside."""
        with self._lock:
            return len(self._waiting) + len(self._set_aside)

    @property
    def unsaved(self) -> int:
        """The number of messages that are in memory alone, and so will not outlast the run."""
        return len(self._in_memory)

    @property
    def has_set_aside(self) -> bool:
        """Whether any message is set aside."""
        return bool(self._set_aside)

    def put(self, message: Message) -> None:
        """Add a message behind those that wait. If any do, and the disk is nearly full, it loses its JPEG."""
        head = json.dumps([message.key, message.event]).encode() + b"\n"
        picture = message.snapshot or b""
        with self._lock:
            file = self._new_name(_WAITING_SUFFIX)
            try:
                if self._waiting and shutil.disk_usage(self.folder).free <= _FREE_BYTES_LEFT:
                    picture = b""
                self._write(file, head + picture)
            except OSError as error:
                if not self._keep_in_memory(file, head + picture, error):
                    return
            self._waiting.append(file)

    def first(self) -> QueuedMessage | None:
        """Return the first message that waits, or else the first that is set aside, without removing it."""
        with self._lock:
            while self._waiting or self._set_aside:
                is_set_aside = not self._waiting
                queue = self._queue(is_set_aside)
                try:
                    return QueuedMessage(self._read(queue[0]), is_set_aside)
                except (OSError, ValueError):
                    file = queue.popleft()
                    log.warning("%s: is damaged, as by a power cut; its event is lost", self.folder / file)
                    self._delete(file)
            return None

    def remove(self, queued: QueuedMessage) -> None:
        """Delete the message that `first` has just returned."""
        with self._lock:
            self._delete(self._queue(queued.is_set_aside).popleft())

    def set_aside(self, queued: QueuedMessage) -> None:
        """Move the message that `first` has just returned behind all those that are set aside."""
        with self._lock:
            file = self._queue(queued.is_set_aside).popleft()
            new_file = self._new_name(_SET_ASIDE_SUFFIX)
            try:
                (self.folder / file).replace(self.folder / new_file)
            except OSError:  # as for a message in memory; the name matters only to the next run
                new_file = file
            self._set_aside.append(new_file)

    def _queue(self, is_set_aside: bool) -> deque[str]:
        return self._set_aside if is_set_aside else self._waiting

    def _new_name(self, suffix: str) -> str:
        name = f"{self._next_number:012d}{suffix}"
        self._next_number += 1
        return name

    def _read(self, file: str) -> Message:
        data = self._in_memory.get(file) or (self.folder / file).read_bytes()
        head, _, picture = data.partition(b"\n")
        key, event = json.loads(head)
        return Message(key, event, picture or None)

    def _write(self, file: str, data: bytes) -> None:
        partial = self.folder / "partial"
        partial.write_bytes(data)
        partial.replace(self.folder / file)

    def _delete(self, file: str) -> None:
        self._memory_bytes -= len(self._in_memory.pop(file, b""))
        with suppress(OSError):
            (self.folder / file).unlink()

    def _keep_in_memory(self, file: str, data: bytes, error: OSError) -> bool:
        """Keep in memory what the disk did not take, and return whether there was room."""
        if self._memory_bytes + len(data) > _MEMORY_BYTES:
            self.lost += 1
            if self.lost == 1:
                log.warning("%s: neither the disk nor the memory has room; events are lost", self._name)
            return False
        if len(self._in_memory) == 1:  # a single event is about to be sent, but a second has to wait
            cause = f"{self.folder} cannot be written ({error.strerror})"
            log.warning(
                "%s: events wait in memory, as %s; set SEEWHY_STATE to another folder", self._name, cause
            )
        self._in_memory[file] = data
        self._memory_bytes += len(data)
        return True


def _numbered_files(folder: Path) -> list[tuple[int, str]]:
    """Return the number and the name of each message's file in a folder, in order."""
    try:
        return sorted((int(path.stem), path.name) for path in folder.iterdir() if path.stem.isdecimal())
    except OSError:
        return []
