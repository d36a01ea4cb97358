"""`map_files` on Dask distributed.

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
from seewhy.runtime.outcomes import Outcome, attempt, delivered
from seewhy.runtime.threads import limit_threads

T = TypeVar("T")
R = TypeVar("R")

_CONNECT_SECONDS = 5
_PATIENCE_SECONDS = 300  # without any worker; a batch queue may take minutes to start one
_BATCH_SECONDS = 0.4
_BATCHES_A_SECOND = 20  # on a large cluster, batches grow longer to spare the scheduler
_MAX_BATCH = 256
_BATCHES_PER_THREAD = 3
_MOST_GROWTH = 8  # from one batch to the next
_MOST_OVERRUN = 5  # a batch that takes this many times its aim hands the rest of its items back
_QUIET_SECONDS = 3  # without any worker, before a note says so


def map_on_cluster(task: Callable[[T], R], items: Iterable[T], address: str) -> Iterator[tuple[T, R]]:
    with _connected(address) as client, _installed(task, client, address) as name:
        yield from delivered(_outcomes(client, address, name, iter(items)))


def _outcomes(client: Client, address: str, name: str, items: Iterator[T]) -> Iterator[tuple[T, Outcome]]:
    def submit(batch: list[T], priority: int = 0) -> tuple[list[T], Future]:
        return batch, client.submit(
            _run_batch, name, _pack(batch), _MOST_OVERRUN * aim, pure=False, priority=priority
        )

    under_way: deque[tuple[list[T], Future]] = deque()
    size, aim = 1, _BATCH_SECONDS  # of a batch: its items, and the seconds that they should take
    while True:
        with _reporting_losses(address):
            threads = max(1, sum(client.nthreads().values()))
        aim = max(_BATCH_SECONDS, threads / _BATCHES_A_SECOND)
        while len(under_way) < _BATCHES_PER_THREAD * threads and (batch := list(islice(items, size))):
            under_way.append(submit(batch))
        if not under_way:
            return
        batch, future = under_way.popleft()
        with _reporting_losses(address):
            outcomes, seconds = _wait(future, client, address)
        size = max(1, min(_MAX_BATCH, _MOST_GROWTH * size, int(aim * len(outcomes) / max(seconds, 1e-6))))
        rest = batch[len(outcomes) :]  # the items were slower than those before them
        under_way.extendleft([submit(rest[n : n + size], 1) for n in range(0, len(rest), size)][::-1])
        yield from zip(batch, outcomes, strict=False)


def _wait(future: Future, client: Client, address: str) -> tuple[list[Outcome], float]:
    idle = 0
    while True:
        with suppress(TimeoutError):
            return pickle.loads(future.result(timeout=1))
        idle = 0 if client.nthreads() else idle + 1
        if idle == _QUIET_SECONDS:
            log.info("%s has no workers; waiting for `dask worker %s`", address, address)
        if idle > _PATIENCE_SECONDS:
            raise SeewhyError(f"{address}: no worker came; start one with `dask worker {address}`")


@contextmanager
def _connected(address: str) -> Iterator[Client]:
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # a refusal, a bad address and a server of another kind each have their own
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
    """Give every worker the task for the length of the block, and clear those that killed clients left."""
    name = f"seewhy/{client.id}/{uuid.uuid4().hex}"
    plugin = _Task(_pack(task))
    try:
        plugins, clients = client.run_on_scheduler(
            lambda dask_scheduler: (list(dask_scheduler.worker_plugins), list(dask_scheduler.clients))
        )
        for other in plugins:
            if other.startswith("seewhy/") and other.split("/")[1] not in clients:
                client.unregister_worker_plugin(other)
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


class _Packer(pickle.Pickler):
    """Makes paths absolute, since the workers were started in other folders."""

    def reducer_override(self, value: Any) -> Any:
        return (Path, (str(value.absolute()),)) if isinstance(value, Path) else NotImplemented


def _pack(value: Any) -> bytes:
    buffer = io.BytesIO()
    _Packer(buffer).dump(value)
    return buffer.getvalue()


# What follows runs on the workers.


class _Task(WorkerPlugin):
    """A pickled task. The first batch unpacks it, so that loading a model does not stall the worker."""

    _unpacking = threading.Lock()

    def __init__(self, packed: bytes) -> None:
        self._packed = packed
        self._task: Callable[[Any], Any] | None = None

    def unpacked(self) -> Callable[[Any], Any]:
        with self._unpacking:
            if self._task is None:
                if "OMP_NUM_THREADS" not in os.environ:  # Dask itself runs a batch on each thread
                    limit_threads(1)
                log.setLevel(logging.INFO)
                self._task = pickle.loads(self._packed)
                self._packed = b""
            return self._task


def _run_batch(name: str, packed: bytes, limit: float) -> bytes:
    """The outcomes of a batch's items, as far as `limit` seconds allow, and the seconds spent."""
    plugin = get_worker().plugins[name]
    assert isinstance(plugin, _Task)
    task = plugin.unpacked()
    outcomes: list[Outcome] = []
    started = time.monotonic()
    for item in pickle.loads(packed):
        outcomes.append(attempt(task, item))
        if time.monotonic() - started > limit:
            break
    return pickle.dumps((outcomes, time.monotonic() - started))
