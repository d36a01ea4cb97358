"""What every output of a run is, and the loop that feeds them all."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, Generic, TypeVar

from seewhy.people.frames import Gap, SourceFrame
from seewhy.runtime.errors import SeewhyError, log

_Frame = TypeVar("_Frame", bound=SourceFrame)


class Output(Generic[_Frame]):
    """Takes a run's frames in order, and writes something. It touches nothing until it is opened."""

    #: Whether a run is worth going on with when all its other outputs have failed.
    stands_alone = True

    def open(self, resources: ExitStack) -> None:
        """Begin to write. `resources` are closed after `finish`, or with the error that ends this output."""

    def add(self, result: _Frame | Gap) -> None:
        """Take the run's next result, by `add_frame` or `add_gap`."""
        if isinstance(result, Gap):
            self.add_gap(result)
        else:
            self.add_frame(result)

    def add_frame(self, frame: _Frame) -> None:
        """Take the next photo or frame."""
        raise NotImplementedError

    def add_gap(self, gap: Gap) -> None:
        """Take note that the footage has stopped. Only a run that tracks has gaps."""

    def finish(self) -> None:
        """Write what is left, once the run has ended well."""


def feed(outputs: Sequence[Output[Any]], results: Iterable[SourceFrame | Gap]) -> None:
    """Give every result to every output. A run that reads nothing leaves the outputs unopened.

    An output that fails, as on a full disk, drops out and the others go on. The run then ends in its error.
    """
    results = iter(results)
    first = next(results, None)
    if first is None:
        raise SeewhyError("no photo or frame could be read, so nothing was written")

    with ExitStack() as all_resources:
        working: dict[Output[Any], ExitStack] = {}
        failures: list[Exception] = []
        for output in outputs:
            working[output] = all_resources.enter_context(ExitStack())
            output.open(working[output])

        for result in chain([first], results):
            for output, resources in list(working.items()):
                failure = _attempt(partial(output.add, result), resources)
                if failure is not None:
                    failures.append(failure)
                    del working[output]
                    if not any(other.stands_alone for other in working):
                        raise failures[0]
                    log.warning("%s; the other outputs go on", failure)

        for output, resources in working.items():
            failure = _attempt(output.finish, resources) or _attempt(resources.close, resources)
            if failure is not None:
                failures.append(failure)
    if failures:
        raise failures[0]


def _attempt(action: Callable[[], object], resources: ExitStack) -> Exception | None:
    """Do something to an output. If it cannot be written, close its `resources` and return the error."""
    try:
        try:
            action()
        except Exception:
            with resources:  # so that a half-written file is removed, and names itself in the error
                raise
    except BrokenPipeError:  # the reader of standard output has had enough
        raise
    except (OSError, SeewhyError) as error:
        return error
    return None
