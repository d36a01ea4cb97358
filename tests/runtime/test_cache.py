import hashlib
import os
import shutil
import subprocess
import sys

import pytest

from seewhy.runtime import cache
from seewhy.runtime.cache import cached, content_hash
from seewhy.runtime.errors import BadFile, SeewhyError


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SEEWHY_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def is_cached(key):
    return cached(key, lambda: b"miss" * 1_000_000) != b"miss" * 1_000_000


def test_a_key_is_computed_once():
    assert [cached("a", lambda: b"1"), cached("a", lambda: b"2"), cached("b", lambda: b"3")] == [
        b"1",
        b"1",
        b"3",
    ]


def test_content_hash_is_sha256_and_names_a_missing_file(tmp_path):
    (tmp_path / "a").write_bytes(b"abc")
    assert content_hash(tmp_path / "a") == hashlib.sha256(b"abc").hexdigest()
    with pytest.raises(BadFile, match="gone"):
        content_hash(tmp_path / "gone")


@pytest.mark.parametrize(
    "damage", [lambda d: b"", lambda d: d[:-1], lambda d: bytes(len(d)), lambda d: bytes(4)]
)
def test_a_damaged_entry_is_computed_and_stored_again(folder, damage):
    cached("a", lambda: b"first")
    (entry,) = files(folder)
    entry.write_bytes(damage(entry.read_bytes()))
    assert cached("a", lambda: b"second") == b"second"
    assert cached("a", lambda: b"third") == b"second"


def test_the_cap_holds_and_a_run_keeps_what_it_has_used(folder, monkeypatch):
    monkeypatch.setenv("SEEWHY_CACHE_GB", "0.0003")
    for key in range(2000):
        cached(str(key), lambda: bytes(500))
    assert 250_000 < sum(path.stat().st_size for path in files(folder)) <= 300_000
    assert all(is_cached(str(key)) for key in range(10))


def test_the_longest_unused_entries_make_room(folder, monkeypatch):
    monkeypatch.setattr(cache, "_SHARDS", 1)
    monkeypatch.setattr(cache, "_entry_name", lambda key: f"00{key}")
    monkeypatch.setenv("SEEWHY_CACHE_GB", "0.0000035")
    for age, key in enumerate("abc"):
        cached(key, lambda: bytes(1000))
        os.utime(folder / "entries/00" / f"00{key}", (age, age))
    assert is_cached("a")
    cached("d", lambda: bytes(1000))
    assert [is_cached(key) for key in "abcd"] == [True, False, True, True]


def test_a_cap_of_zero_stores_nothing_and_a_wrong_one_is_named(folder, monkeypatch):
    monkeypatch.setenv("SEEWHY_CACHE_GB", "0")
    assert cached("a", lambda: b"1") == b"1"
    assert not folder.exists()
    monkeypatch.setenv("SEEWHY_CACHE_GB", "lots")
    with pytest.raises(SeewhyError, match="SEEWHY_CACHE_GB=lots"):
        cached("a", lambda: b"1")


def test_an_unwritable_cache_costs_one_warning(folder, caplog):
    folder.write_text("a file in the way")
    assert [cached(key, lambda: b"1") for key in "ab"] == [b"1", b"1"]
    assert caplog.text.count("SEEWHY_CACHE") == 1


def test_the_last_of_the_disk_is_left_alone(folder, monkeypatch, caplog):
    usage = shutil.disk_usage(folder.parent)._replace(free=1_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert cached("a", lambda: b"1") == b"1"
    assert not files(folder)
    assert "nearly full" in caplog.text


def test_a_write_that_runs_out_of_room_leaves_nothing(folder):
    script = """
import resource
from seewhy.runtime.cache import cached
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
print(len(cached("a", lambda: bytes(50_000))))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stdout.strip() == b"50000"
    assert not files(folder)


def test_racing_writers_that_are_killed_leave_only_right_entries():
    script = """
from seewhy.runtime.cache import cached
for key in range(10**6):
    assert cached(str(key), lambda: b"%d," % key * 20_000) == b"%d," % key * 20_000
    if key == 100:
        print(flush=True)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) for _ in range(3)]
    for writer in writers:
        with writer:
            assert writer.stdout.readline() == b"\n"
            writer.kill()
    found = [cached(str(key), bytes) for key in range(1000)]
    assert all(found[:100])
    assert all(data in (b"", b"%d," % key * 20_000) for key, data in enumerate(found))
