"""Mapping a task over items on Dask distributed, with the results and the log of `map_files`.

The task is a worker plugin, which the scheduler hands to each worker once, late and restarted ones too. Items
go in batches, since Dask spends milliseconds on every call, and only a few batches a thread are under way.
"""

import io
import logging
import os
import pickle
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from seewhy.runtime.errors import SeewhyError, log
from seewhy.runtime.outcomes import Outcome, attempt, replay
from seewhy.runtime.threads import limit_threads

T = TypeVar("T")
R = TypeVar("R")

# Seconds to wait for the scheduler to answer.
_CONNECT_SECONDS = 5
# Seconds without any worker before a note says so.
_NO_WORKER_NOTE_SECONDS = 3
# Seconds without any worker before giving up. A batch queue may take minutes to start one.
_NO_WORKER_ERROR_SECONDS = 300

# Seconds that a batch should take.
_BATCH_SECONDS = 0.4
# Batches a second that the scheduler should see at most. On a large cluster, batches grow longer for that.
_BATCHES_PER_SECOND = 20
# Items in a batch at most.
_MAX_BATCH_SIZE = 256
# Batches under way for each thread of the workers.
_BATCHES_PER_THREAD = 3
# The factor by which a batch may be larger than the one before.
_MAX_GROWTH = 8
# A batch stops after this many times its target duration, and its remaining items are submitted again.
_MAX_OVERRUN = 5


def map_on_cluster(task: Callable[[T], R], items: Iterable[T], address: str) -> Iterator[tuple[T, R]]:
    """Yield `(item, task(item))` lazily and in order, from the workers of the scheduler at `address`."""
    with _connected(address) as client, _installed(task, client, address) as task_name:
        yield from replay(_outcomes(client, address, task_name, iter(items)))


def _outcomes(
    client: Client, address: str, task_name: str, items: Iterator[T]
) -> Iterator[tuple[T, Outcome]]:
    """Yield each item with its outcome, in order. Batches are sized by the speed of the last one finished."""
    under_way: deque[tuple[list[T], Future]] = deque()
    size = 1

    def submit(batch: list[T], seconds: float, priority: int = 0) -> tuple[list[T], Future]:
        time_limit = _MAX_OVERRUN * seconds
        future = client.submit(_run_batch, task_name, _pack(batch), time_limit, pure=False, priority=priority)
        return batch, future

    while True:
        with _reporting_losses(address):
            threads = max(1, sum(client.nthreads().values()))
        target_seconds = max(_BATCH_SECONDS, threads / _BATCHES_PER_SECOND)
        while len(under_way) < _BATCHES_PER_THREAD * threads:
            batch = list(islice(items, size))
            if not batch:
                break
            under_way.append(submit(batch, target_seconds))
        if not under_way:
            return

        batch, future = under_way.popleft()
        with _reporting_losses(address):
            outcomes, seconds = _wait(future, client, address)
        fitting_size = int(target_seconds * len(outcomes) / max(seconds, 1e-6))
        size = max(1, min(fitting_size, _MAX_GROWTH * size, _MAX_BATCH_SIZE))

        # The items that a slow batch did not reach are submitted again, ahead of all others.
        unfinished = batch[len(outcomes) :]
        resubmitted = [
            submit(unfinished[start : start + size], target_seconds, priority=1)
            for start in range(0, len(unfinished), size)
        ]
        under_way.extendleft(reversed(resubmitted))
        yield from zip(batch, outcomes, strict=False)


def _wait(future: Future, client: Client, address: str) -> tuple[list[Outcome], float]:
    """Return the result of `_run_batch`, or give up if the scheduler stays without workers."""
    seconds_without_workers = 0
    while True:
        with suppress(TimeoutError):
            return pickle.loads(future.result(timeout=1))
        seconds_without_workers = 0 if client.nthreads() else seconds_without_workers + 1
        if seconds_without_workers == _NO_WORKER_NOTE_SECONDS:
            log.info("%s has no workers; waiting for `dask worker %s`", address, address)
        if seconds_without_workers > _NO_WORKER_ERROR_SECONDS:
            raise SeewhyError(f"{address}: no worker came; start one with `dask worker {address}`")


@contextmanager
def _connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # a refusal, a bad address and another kind of server raise different types
        raise SeewhyError(
            f"--scheduler {address}: no Dask scheduler answers; check the address, as in tcp://HOST:8786"
        ) from error
    try:
        yield client
    finally:
        with suppress(OSError, RuntimeError):  # Dask can fail to close after losing its scheduler
            client.close(timeout=_CONNECT_SECONDS)


@contextmanager
def _reporting_losses(address: str) -> Iterator[None]:
    """Turn the loss of the workers or of the scheduler into an error for the user."""
    try:
        yield
    except KilledWorker as error:
        raise SeewhyError(
            f"{address}: workers keep dying on the same files; give them more memory"
        ) from error
    except (CancelledError, OSError) as error:
        raise SeewhyError(f"{address}: the scheduler was lost; start it and run again") from error


@contextmanager
def _installed(task: Callable[[T], R], client: Client, address: str) -> Iterator[str]:
    """Give every worker the task for the length of the block, and yield the name of its plugin."""
    name = f"seewhy/{client.id}/{uuid.uuid4().hex}"
    plugin = _TaskPlugin(_pack(task))
    try:
        _remove_orphaned_plugins(client)
        client.register_plugin(plugin, name)
    except Exception as error:
        raise SeewhyError(
            f"{address}: the work could not be sent ({error}); install this seewhy on every machine"
        ) from error
    try:
        yield name
    finally:
        with suppress(Exception):  # if the scheduler is gone, so is the plugin
            client.unregister_worker_plugin(name)


def _remove_orphaned_plugins(client: Client) -> None:
    """Remove the tasks that killed clients have left on the workers. A task's name holds its client's id."""
    plugin_names, client_ids = client.run_on_scheduler(
        lambda dask_scheduler: (list(dask_scheduler.worker_plugins), list(dask_scheduler.clients))
    )
    for name in plugin_names:
        if name.startswith("seewhy/") and name.split("/")[1] not in client_ids:
            client.unregister_worker_plugin(name)


class _AbsolutePathPickler(pickle.Pickler):
    """Makes paths absolute, since the workers were started in other folders."""

    def reducer_override(self, value: Any) -> Any:
        """Return how to rebuild a `Path`, and leave any other value to the usual rules."""
        if isinstance(value, Path):
            return Path, (str(value.absolute()),)
        return NotImplemented


def _pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    _AbsolutePathPickler(buffer).dump(value)
    return buffer.getvalue()


# What follows runs on the workers.


class _TaskPlugin(WorkerPlugin):
    """A pickled task. The first batch unpacks it, so that loading a model does not stall the worker."""

    _unpacking = threading.Lock()

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._task: Callable[[Any], Any] | None = None

    def unpacked(self) -> Callable[[Any], Any]:
        """Return the task. The first call also sets this worker's thread count and log level."""
        with self._unpacking:
            if self._task is None:
                if "OMP_NUM_THREADS" not in os.environ:  # Dask itself runs a batch on each thread
                    limit_threads(1)
                log.setLevel(logging.INFO)
                self._task = pickle.loads(self._packed)
                self._packed = b""
            return self._task


def _run_batch(task_name: str, packed_items: bytes, time_limit: float) -> bytes:
    """Return, pickled, the outcomes of as many items as `time_limit` seconds allow, and the seconds spent."""
    plugin = get_worker().plugins[task_name]
    assert isinstance(plugin, _TaskPlugin)
    task = plugin.unpacked()
    outcomes: list[Outcome] = []
    started = time.monotonic()
    for item in pickle.loads(packed_items):
        outcomes.append(attempt(task, item))
        if time.monotonic() - started > time_limit:
            break
    return pickle.dumps((outcomes, time.monotonic() - started))
