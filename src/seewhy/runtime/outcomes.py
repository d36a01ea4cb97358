"""Running a task in another thread or on another machine as if it had run here, in the order of the items.

`attempt` captures all that one call returns, raises, logs and skips. `replay` gives that to the caller.
"""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from seewhy.runtime.errors import BadFile, collecting_skipped, log, record_skipped, report_skipped

T = TypeVar("T")

# Where the log records of the running `attempt` go, in place of the log's handlers.
_captured_records: ContextVar[list[logging.LogRecord] | None] = ContextVar("captured_records", default=None)


@dataclass
class Outcome:
    """What one call of a task returned or raised, what it logged, and the files that it skipped."""

    value: Any = None
    error: Exception | None = None
    records: list[logging.LogRecord] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def attempt(task: Callable[[T], Any], item: T) -> Outcome:
    """Call `task(item)` and return its outcome. Nothing is logged or raised until `replay`."""
    with collecting_skipped(pass_on=False) as skipped:
        outcome = Outcome(skipped=skipped)
        token = _captured_records.set(outcome.records)
        try:
            outcome.value = task(item)
        except Exception as error:
            outcome.error = error
        finally:
            _captured_records.reset(token)
    return outcome


def replay(outcomes: Iterable[tuple[T, Outcome]], skip_bad_files: bool = True) -> Iterator[tuple[T, Any]]:
    """Log what each outcome captured, and then yield its item and value, or raise its error.

    With `skip_bad_files`, an item that raised `BadFile` is reported and left out.
    """
    for item, outcome in outcomes:
        for record in outcome.records:
            if log.isEnabledFor(record.levelno):
                log.handle(record)
        for message in outcome.skipped:
            record_skipped(message)
        if outcome.error is None:
            yield item, outcome.value
        elif skip_bad_files and isinstance(outcome.error, BadFile):
            report_skipped(outcome.error)
        else:
            raise outcome.error


def _capture(record: logging.LogRecord) -> bool:
    """Filter the log: within an `attempt`, keep the record for later and do not let it pass."""
    records = _captured_records.get()
    if records is None:
        return True
    # Arguments and tracebacks may not pickle, so only the finished text is kept.
    record.msg = record.getMessage()
    record.args = None
    record.exc_info = None
    records.append(record)
    return False


log.addFilter(_capture)
