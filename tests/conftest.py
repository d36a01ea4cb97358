"""Fixtures for every test: the command line, the research data and a private cache."""

import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from seewhy.cli import run

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

# Under nohup or in a shell's background these are ignored, also by the commands that tests must stop.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run `seewhy ...` in this process: `cli("people", "detect", path).code`."""

    def call(*arguments):
        capsys.readouterr()
        code = run([str(argument) for argument in arguments])
        return Outcome(code, *capsys.readouterr())

    return call


@pytest.fixture
def set_machine_zone():
    """Set the variable TZ for one test, as in `set_machine_zone("Europe/Berlin")`."""
    with pytest.MonkeyPatch.context() as patch:

        def set_zone(name):
            patch.setenv("TZ", name)
            time.tzset()

        yield set_zone
    time.tzset()


@pytest.fixture(scope="session")
def shared():
    """The research data beside the checkout. It may be absent on a contributor's machine, never in CI."""
    if not SHARED.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs the research data in {SHARED}")
    return SHARED


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SEEWHY_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("SEEWHY_STATE", str(tmp_path_factory.mktemp("state")))
        yield
