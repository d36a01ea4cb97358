"""The `seewhy` command: its tree of sub-commands, its log and its exit codes. Internal."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import click

from seewhy.runtime.errors import SeewhyError, collecting_skipped, log, printable
from seewhy.runtime.locking import claim
from seewhy.runtime.urls import hide_secrets

# Each command's line in --help. They are kept here, so that listing the commands imports none of them.
_PEOPLE_COMMANDS = {
    "detect": "Find people in photos, video or a live source.",
    "track": "Follow and count people in a video or a live source.",
    "index": "Make or update a logbook of the visits in recordings.",
    "serve": "Watch cameras and recordings, with a page of counts and visits.",
    "files": "List a logbook's recordings, and how much of each was watched.",
    "cameras": "List, rename, merge or remove a logbook's cameras.",
    "counts": "Count a logbook's visits by the hour or the day.",
    "check": "Draw a line's time slice, to see what its count has missed.",
    "search": "Find a logbook's visits by time, place and words.",
    "explain": "Write a page that shows why each box scored as it did.",
    "train": "Train a detector, or teach one your camera.",
    "evaluate": "Score any detector by the Caltech protocol.",
    "convert": "Convert box annotations to COCO JSON or YOLO labels.",
    "export": "Write a model as one ONNX file for other programs.",
}
_WORDS_COMMANDS = {
    "learn": "Learn a visual dictionary from photos and their words.",
    "tag": "Tag photos with the learned words.",
    "where": "Show where a word is in a photo.",
    "index": "Make or update a searchable library of photos.",
    "search": "Search a library by words or by example.",
    "serve": "Browse and correct a library in a local page.",
    "duplicates": "List a library's copies and bursts.",
    "export": "Write a library's corrections to XMP sidecars or CSV.",
    "encode": "Write each photo's counts of visual words.",
    "evaluate": "Measure a dictionary on labelled photos.",
    "list": "Show the words that were read for each photo.",
}


class _LazyGroup(click.Group):
    """A group whose commands live in `seewhy.cli.<group>.<command>` and are imported only to be run."""

    def __init__(self, name: str, summaries: Mapping[str, str], **settings: Any) -> None:
        super().__init__(name, **settings)
        self.summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        """Return the names of the commands, in the order of --help."""
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        """Import a command. The first time, give it --debug and a lock on its output."""
        if cmd_name not in self.summaries:
            return None
        command = import_module(f"seewhy.cli.{self.name}.{cmd_name}").command
        if not any(parameter.name == "debug" for parameter in command.params):
            _debug_option(command)
            command.callback = _locking_its_output(command.callback)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Write the list of commands in --help, without importing them."""
        with formatter.section("Commands"):
            formatter.write_dl(self.summaries.items())


def _locking_its_output(work: Callable[..., None]) -> Callable[..., None]:
    """Wrap a command's function, so that it is refused while another run writes its -o."""

    def locked(**values: Any) -> None:
        if values.get("output"):
            with claim(values["output"]):
                work(**values)
        else:
            work(**values)

    return locked


class _StderrHandler(logging.Handler):
    """Prints the package's log on whatever `sys.stderr` is at the time, which a progress bar replaces.

    A message that is logged with `extra={"once": True}` is printed only the first time.
    """

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "once", False):
            if record.getMessage() in self._shown:
                return
            self._shown.add(record.getMessage())
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


_debug_option = click.option("--debug", is_flag=True, expose_value=False, help="Show a traceback on error.")


@_debug_option
@click.group(
    commands=[
        _LazyGroup(
            "people", _PEOPLE_COMMANDS, help="Find and follow people, learn a camera, explain and score."
        ),
        _LazyGroup("words", _WORDS_COMMANDS, help="Learn your photos' vocabulary; tag, search and browse."),
    ],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 100},
)
@click.version_option(package_name="seewhy")
def seewhy() -> None:
    """Vision models that you train on your own pictures, and that show why they answer as they do."""


def run(arguments: Sequence[str]) -> int:
    """Run a command line and return its exit code: 0 if done, 1 if inputs were skipped, 2 if it failed."""
    handler = _StderrHandler()
    level = log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with collecting_skipped() as skipped:
            seewhy.main(list(arguments), prog_name="seewhy", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        print(error.format_message(), file=sys.stderr)
        return 2
    except click.Abort:
        print("interrupted", file=sys.stderr)
        return 130  # as a shell gives after Ctrl-C
    except Exception as error:
        if "--debug" in arguments:
            raise
        message = hide_secrets(_describe(error), arguments).replace("\n", " ")
        print("error:", printable(message), file=sys.stderr)
        return 2
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
    return 1 if skipped else 0


def _describe(error: Exception) -> str:
    """Return what the user is told of an error, in place of a traceback."""
    if isinstance(error, click.ClickException):
        return f"{error.format_message()} See --help."
    if isinstance(error, SeewhyError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{os.fsdecode(error.filename)}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}; run again with --debug to see where"


def main() -> None:
    """Run the command line of this process, and exit with its code."""
    sys.setswitchinterval(2e-4)  # or a thread that returns from a network waits 5 ms for Python's lock
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot spell is no reason to fail
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # or Python searches all that was imported for garbage, several times, as it exits
    sys.exit(status)
