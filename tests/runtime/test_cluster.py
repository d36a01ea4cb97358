"""`map_files`, and the commands that use it, on a real Dask cluster."""

import json
import socket
from contextlib import closing
from itertools import count
from pathlib import Path

import numpy as np
import pytest
import spotter
from clips import write_video
from dask_cluster import Cluster, Square
from PIL import Image
from spotter import start, wait_until, write_photos, write_walk
from street import street

from seewhy import Logbook
from seewhy.runtime.cluster import map_on_cluster
from seewhy.runtime.errors import BadFile, SeewhyError, collecting_skipped, report_skipped

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster


@pytest.fixture
def cluster(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # not the workers' folder
    running.keep_workers(2)
    return running


def installed_tasks(cluster):
    with distributed.Client(cluster.address, set_as_default=False) as client:
        names = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.worker_plugins))
    return [name for name in names if name.startswith("seewhy")]


def test_results_keep_their_order_and_the_task_reaches_each_worker_once(cluster):
    results = list(map_on_cluster(Square(Path("arrivals"), pause=0.001), range(600), cluster.address))
    assert results == [(number, number**2) for number in range(600)]
    assert sorted(Path("arrivals").read_text().split()) == sorted(str(each.pid) for each in cluster.workers)
    assert installed_tasks(cluster) == []


def test_skips_warnings_errors_and_relative_paths_work_as_they_do_here(cluster, caplog):
    Path("a.txt").write_text("text")
    results = map_on_cluster(
        Square(Path("arrivals")), ["bad", "odd", Path("a.txt"), None, 2], cluster.address
    )
    with collecting_skipped() as skipped:
        assert [next(results), next(results)] == [("odd", None), (Path("a.txt"), "text")]
    with pytest.raises(TypeError):
        next(results)
    logged = [each.message for each in caplog.records if each.name == "seewhy"]
    assert logged == ["skipped bad.jpg: is empty", "odd.jpg is odd"]
    assert skipped == ["skipped bad.jpg: is empty"]


def test_files_that_a_task_skips_on_a_worker_are_collected_here(cluster):
    with collecting_skipped() as skipped:
        list(map_on_cluster(report_skipped, [BadFile("a.jpg", "is empty")], cluster.address))
    assert skipped == ["skipped a.jpg: is empty"]


def test_a_logbook_is_the_same_as_one_made_here(cluster, tmp_path):
    """Someone walks from one hour's recording into the next, which another worker reads."""
    frames = [np.asarray(street((20 + 5 * step, 40, 150))[0]) for step in range(40)]
    (tmp_path / "door").mkdir()
    for name, part in {"085958": frames[:20], "090000": frames[20:]}.items():
        write_video(tmp_path / f"door/20260302_{name}.mp4", part)
    here, there = (
        Logbook.index(tmp_path / "door", tmp_path / name, scheduler=scheduler).search()
        for name, scheduler in {"here": None, "there": cluster.address}.items()
    )
    assert there == here
    assert len(here) == 1


def test_only_a_bounded_number_of_items_is_under_way(cluster):
    numbers = count()
    with closing(map_on_cluster(Square(Path("arrivals")), numbers, cluster.address)) as results:
        assert any(number == 3000 for number, _ in results)
    assert next(numbers) <= 3001 + 2 * 3 * 256


def test_a_batch_that_turns_slow_is_shared_out_again(cluster, monkeypatch):
    monkeypatch.setattr("seewhy.runtime.cluster._BATCH_SECONDS", 0.1)
    items = [*range(100), 0.6, *range(100)]
    results = list(map_on_cluster(Square(Path("arrivals")), items, cluster.address))
    assert results == [(item, None if item == 0.6 else item**2) for item in items]


def test_an_unreachable_scheduler_is_named(cli, tmp_path, monkeypatch):
    spotter.install(monkeypatch.setattr)
    monkeypatch.setattr("seewhy.runtime.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:  # bound, so that nobody else has the port, but not listening
        ours.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        outcome = cli("people", "detect", write_photos(tmp_path, {"a.png": 0}), "--scheduler", address)
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert f"--scheduler {address}: no Dask scheduler answers" in outcome.err


@pytest.fixture
def inputs(tmp_path):
    write_photos(tmp_path / "in", {f"{n:02}.png": n for n in range(30)})
    (tmp_path / "in/10b.png").touch()
    write_walk(tmp_path / "in/long.mp4", 400)
    write_walk(tmp_path / "in/unseekable.h264", 20)
    return "in"


def test_detect_gives_the_local_output(cluster, cli, inputs, monkeypatch):
    spotter.install(monkeypatch.setattr)
    there = cli("people", "detect", inputs, "--every", 2, "--draw", "there", "--scheduler", cluster.address)
    here = cli("people", "detect", inputs, "--every", 2, "--draw", "here")
    assert (there.code, there.out, there.out.count("\n")) == (1, here.out, 30 + 200 + 10)
    assert there.err.endswith("10b.png: is empty\n")
    assert Path("there/long.mp4").read_bytes() == Path("here/long.mp4").read_bytes()


def test_detect_resumes_after_its_client_is_killed(cluster, cli, inputs, monkeypatch):
    arguments = ["people", "detect", inputs, "-o", "found.jsonl", "--scheduler", cluster.address]
    with start(*arguments, environment={"SPOTTER_DELAY": "0.003"}) as client:
        try:
            wait_until(lambda: sum(each.read_text().count("\n") for each in Path().glob(".*.resume")) > 50)
        finally:
            client.kill()
    assert not Path("found.jsonl").exists()
    spotter.install(monkeypatch.setattr)
    assert "resuming after" in cli(*arguments, "--resume").err
    assert Path("found.jsonl").read_text() == cli("people", "detect", inputs).out
    assert installed_tasks(cluster) == []


def test_words_learn_encode_and_index_give_the_local_output(cluster, cli):
    Path("photos").mkdir()
    rows = ["file,tags", "broken.png,bars"]
    for n in range(12):
        bars = np.sin(np.arange(64) / (1 + n / 9)) * 100 + np.random.default_rng(n).uniform(
            100, 150, (64, 64)
        )
        Image.fromarray((bars.T if n % 2 else bars).astype(np.uint8)).save(f"photos/{n}.png")
        rows.append(f"{n}.png,{'rungs' if n % 2 else 'bars'}")
    Path("photos/broken.png").touch()
    Path("photos/metadata.csv").write_text("\n".join(rows))

    def outputs(name, *where):
        commands = {
            "seewhy": ["learn", "photos", "--descriptor", "sift", "--method", "kmeans", "--size", 4],
            "npz": ["encode", f"{name}.seewhy", "photos"],
            "library": ["index", f"{name}.seewhy", "photos"],
        }
        for suffix, command in commands.items():
            outcome = cli("words", *command, "-o", f"{name}.{suffix}", *where)
            assert (outcome.code, outcome.err.count("broken.png: is empty")) == (1, 1), outcome.err
        found = cli("words", "search", f"{name}.library", "--like", "photos/0.png", "--top", 12, "--json")
        return {key: array.tolist() for key, array in np.load(f"{name}.npz").items()}, json.loads(found.out)

    codes, found = outputs("there", "--scheduler", cluster.address)
    assert len(codes["files"]) == len(found) == 12
    assert (codes, found) == outputs("here")


def test_a_worker_that_is_killed_half_way_costs_nothing(cluster, cli, inputs, monkeypatch):
    arguments = ["people", "detect", inputs]
    with start(*arguments, "--scheduler", cluster.address, environment={"SPOTTER_DELAY": "0.005"}) as client:
        lines = [client.stdout.readline() for _ in range(60)]
        cluster.workers[0].kill()
        lines += client.stdout.readlines()
    spotter.install(monkeypatch.setattr)
    assert b"".join(lines).decode() == cli(*arguments).out


def test_a_scheduler_that_dies_is_an_error(running, tmp_path):
    """Last, since it ends the cluster."""
    results = map_on_cluster(Square(tmp_path / "arrivals"), count(), running.address)
    next(results)
    running.scheduler.kill()
    with pytest.raises(SeewhyError, match="the scheduler was lost"):
        list(results)
