"""Work in a process of its own, which can be cancelled at any moment and gives all its memory back."""

import signal
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import TypeVar

from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.progress import tell_watcher, watching

T = TypeVar("T")

#: While the process says nothing, the watcher gets a chance to cancel it every so many seconds.
_POLL_SECONDS = 0.2


def call_in_process(work: Callable[[], T]) -> T:
    """Return what `work` returns in a new process. Both are pickled, and its failure is a `SeewhyError`.

    Its progress reaches this thread's watcher. If that cancels it, the process is killed.
    """
    context = get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work_and_send, args=[work, sender], daemon=True)
    process.start()
    sender.close()
    try:
        while True:
            if not receiver.poll(_POLL_SECONDS):
                tell_watcher("", 0, None)
                continue
            kind, value = receiver.recv()
            if kind == "result":
                return value
            if kind == "failure":
                raise SeewhyError(value)
            tell_watcher(*value)
    except EOFError:
        process.join()
        raise SeewhyError(f"the work was ended with the code {process.exitcode}") from None
    finally:
        process.kill()
        process.join()
        receiver.close()


def _work_and_send(work: Callable[[], object], sender: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which ends this process
    try:
        with watching(lambda *step: sender.send(("progress", step))):
            sender.send(("result", work()))
    except Exception as error:
        sender.send(("failure", str(error) if isinstance(error, SeewhyError) else repr(error)))
