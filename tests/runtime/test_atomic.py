import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from seewhy.runtime.atomic import atomic_write, check_writable
from seewhy.runtime.errors import SeewhyError
from seewhy.runtime.locking import claim

WRITER = """
import pathlib, sys
from seewhy.runtime.atomic import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as temporary:
    temporary.write_text(sys.argv[2])
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def old(tmp_path):
    (tmp_path / "out.txt").write_text("old")
    return tmp_path / "out.txt"


def writing(path, text):
    """A process that is half way through writing `path`, and finishes when its input is closed."""
    process = subprocess.Popen([sys.executable, "-c", WRITER, path, text], stdin=-1, stdout=-1)
    process.stdout.readline()
    return process


def test_the_new_file_appears_only_when_it_is_complete(old):
    old.chmod(0o640)
    with atomic_write(old) as temporary:
        temporary.write_text("new")
        assert (old.read_text(), temporary.suffix) == ("old", ".txt")
    assert (old.read_text(), old.stat().st_mode & 0o777) == ("new", 0o640)
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    ("failure", "reported"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "full"), SeewhyError),
        (BrokenPipeError(), BrokenPipeError),
    ],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(old, failure, reported):
    def write_half():
        with atomic_write(old) as temporary:
            temporary.write_text("ne")
            raise failure

    with pytest.raises(reported):
        write_half()
    assert [path.read_text() for path in old.parent.iterdir()] == ["old"]


def test_a_killed_writers_scrap_is_removed_but_a_living_ones_is_not(old):
    with writing(old, "slow"):
        with writing(old, "killed") as killed:
            killed.kill()
        assert sorted(path.read_text() for path in old.parent.iterdir()) == ["killed", "old", "slow"]
        with atomic_write(old) as temporary:
            temporary.write_text("new")
        assert sorted(path.read_text() for path in old.parent.iterdir()) == ["new", "slow"]
    assert [path.read_text() for path in old.parent.iterdir()] == ["slow"]


def test_another_machines_scrap_is_removed_only_when_it_is_old(old):
    fresh, stale = (old.with_name(f".00000000-999999999-0000000{n}.partial.txt") for n in (1, 2))
    fresh.touch()
    stale.touch()
    os.utime(stale, (0, 0))
    check_writable(old)
    assert (fresh.exists(), stale.exists()) == (True, False)


def test_a_link_is_written_through_and_a_device_in_place(old):
    link = old.with_name("link.txt")
    link.symlink_to(old)
    with atomic_write(link) as temporary:
        temporary.write_text("new")
    assert (link.is_symlink(), old.read_text()) == (True, "new")
    os.mkfifo(pipe := old.with_name("pipe"))
    with atomic_write(pipe) as temporary:
        assert temporary == pipe


def test_outputs_that_are_refused(old):
    old.with_name("link.txt").symlink_to(old)
    causes = {
        ".": "is a folder",
        "link.txt": "is also an input",
        "no/a.txt": "no folder",
        "out.txt/a": "no folder",
    }
    for name, cause in causes.items():
        with pytest.raises(SeewhyError, match=cause):
            check_writable(old.parent / name, [old])


STORED = {"people model": "people.seewhy", "words model": "words.seewhy", "library": "photos.library"}


def stored(kind):
    return (Path(__file__).parents[1] / "stored/v1" / STORED[kind]).read_bytes() if kind else b"lines"


@pytest.mark.parametrize("present", STORED)
@pytest.mark.parametrize("new", [*STORED, None])
def test_a_stored_file_gives_way_only_to_its_own_kind(old, present, new):
    def write():
        with atomic_write(old) as temporary:
            temporary.write_bytes(stored(new))

    old.write_bytes(stored(present))
    for step in (lambda: check_writable(old, kind=new), write):
        if new == present:
            step()
        else:
            with pytest.raises(SeewhyError, match=f"out.txt: is a {present}, which this would destroy"):
                step()
    assert [path.read_bytes() for path in old.parent.iterdir()] == [stored(present)]


def take(path):
    with claim(path):
        pass


def test_a_second_run_is_refused_until_the_first_is_killed(old):
    holder = WRITER.replace("runtime.atomic", "runtime.locking").replace("atomic_write", "claim")
    holder = holder.replace("temporary.write_text(sys.argv[2])", "")
    old.with_name("link").symlink_to(old)
    with subprocess.Popen([sys.executable, "-c", holder, old], stdin=-1, stdout=-1) as first:
        first.stdout.readline()
        with pytest.raises(SeewhyError, match="link: another run is writing it"):
            take(old.with_name("link"))
        take(old.with_name("other.txt"))
        first.kill()
    take(old)
    assert sorted(path.name for path in old.parent.iterdir()) == ["link", "out.txt"]


def test_a_claim_is_its_threads_own(old):
    with claim(old), ThreadPoolExecutor() as pool:
        take(old)
        with pytest.raises(SeewhyError, match="another run"):
            pool.submit(take, old).result()
