"""Real processes that are killed, interrupted or run out of space."""

import resource
import signal

import pytest
import spotter
from spotter import start, wait_until, write_photos, write_walk

from seewhy.media.video import read_frames

pytestmark = pytest.mark.slow

PICTURES = 5 + 40 + 1


@pytest.fixture
def detect(cli, monkeypatch, tmp_path):
    """The command on five photos, a broken one, a video and one more photo; `looks` logs the work done."""
    write_photos(tmp_path / "in", {f"{n}.png": n for n in range(5)} | {"z.png": 9})
    (tmp_path / "in/2b.png").touch()
    write_walk(tmp_path / "in/walk.mp4", 40)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/found.json").write_text("old")
    (tmp_path / "looks").touch()
    spotter.install(monkeypatch.setattr)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SPOTTER_LOG", "looks")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # so that each look is a result before the next begins
    return lambda *arguments: cli("people", "detect", "in", *arguments)


def looks(tmp_path):
    return (tmp_path / "looks").stat().st_size


def interrupt(tmp_path, after, number, *arguments):
    environment = {"SPOTTER_LOG": "looks", "SPOTTER_LIMIT": str(after), "OMP_NUM_THREADS": "1"}
    with start("people", "detect", "in", *arguments, environment=environment) as process:
        try:
            wait_until(lambda: looks(tmp_path) > after or process.poll() is not None)
        finally:
            process.send_signal(number)
        errors = process.communicate()[1].decode()
    (tmp_path / "looks").write_text("")
    return process.returncode, errors


@pytest.mark.parametrize(("number", "after"), [(signal.SIGKILL, 25), (signal.SIGINT, 4)])
def test_an_interrupted_run_goes_on_from_where_it_was(detect, tmp_path, number, after):
    arguments = ["-o", "out/found.json", "--draw", "drawn", "--counts", "out/counts.csv"]
    code, errors = interrupt(tmp_path, after, number, *arguments)
    assert (code, "--resume" in errors) == ((130, True) if number == signal.SIGINT else (-9, False))
    assert (tmp_path / "out/found.json").read_text() == "old"

    with start(
        "people", "detect", "in", *arguments, "--resume", environment={"SPOTTER_LOG": "looks"}
    ) as again:
        errors = again.communicate()[1].decode()
    assert (again.returncode, errors.count("2b.png")) == (1, 1)
    assert looks(tmp_path) == PICTURES - after
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["counts.csv", "found.json"]
    assert len(list((tmp_path / "drawn").iterdir())) == 7
    assert len(list(read_frames(tmp_path / "drawn/walk.mp4"))) == 40

    assert (tmp_path / "out/found.json").read_text() == detect(
        "--format", "coco", "--counts", "whole.csv"
    ).out
    assert (tmp_path / "out/counts.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_a_full_disk_leaves_the_old_file_and_the_work_done(detect, tmp_path):
    def fill_up():  # Python ignores SIGXFSZ, so writes past this size fail as on a full disk
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    with start("people", "detect", "in", "-o", "out/found.json", preexec_fn=fill_up) as process:
        last_line = process.communicate()[1].decode().splitlines()[-1]
    assert process.returncode == 2
    assert "found.json: cannot be written" in last_line
    assert "--resume" in last_line
    assert (tmp_path / "out/found.json").read_text() == "old"

    assert "changed" in detect("-o", "out/found.json", "--resume", "--every", 2).err
    detect("-o", "out/found.json", "--resume")
    assert 0 < looks(tmp_path) < PICTURES - 5
    assert (tmp_path / "out/found.json").read_text() == detect("--format", "coco").out
