"""A camera that was knocked stays so from run to run, until its view is back or its marks are drawn anew."""

import pytest
from logbooks import PlayedCamera, camera_state, put_marks
from receivers import eventually
from recorders import GATE, record
from walkers import picture

from seewhy import Logbook

pytest_plugins = ["recorders", "logbooks"]
pytestmark = pytest.mark.usefixtures("blocks")


def test_runs_of_index_show_its_time_as_moved_and_never_as_zero(tmp_path):
    def index(hour, view):
        """Someone walks in by the gate in each hour."""
        record(tmp_path / f"door/2026-03-02/{hour:02}.00.00.mp4", first=1, last=7, view=view)
        return Logbook.index(f"door={tmp_path / 'door'}", tmp_path / "logbook")

    with index(8, view=0) as logbook:
        logbook.set_marks("door", lines=GATE)
    for hour, view in (9, 1), (10, 0), (11, 1):
        index(hour, view).close()
    with index(12, view=1) as logbook:
        logbook.set_marks("door", lines={"gate": [(0.6, 1), (0.6, 0.3)]})
    with index(13, view=1) as logbook:
        rows = logbook.counts()
    assert [row["in"] for row in rows] == [1, None, 1, None, None, 1]
    assert [row["gaps"][0]["why"] == "camera moved" for row in rows] == [row["in"] is None for row in rows]


@pytest.mark.slow
def test_a_live_camera_has_still_moved_after_a_restart(serve, tmp_path):
    with PlayedCamera(picture([])) as camera:
        arguments = f"door={camera.url}", "--logbook", tmp_path / "logbook"
        with serve(*arguments) as page:
            eventually(lambda: camera_state(page)["fault"] is None, 120)
            put_marks(page, GATE)
            camera.play([picture([], shift=40)])
            eventually(lambda: camera_state(page)["moved"], 120)
        with Logbook(tmp_path / "logbook") as logbook, logbook.store.reading() as tables:
            _, stopped = tables.watched.extent(1)

        with serve(*arguments) as page, Logbook(tmp_path / "logbook") as logbook:

            def latest():
                with logbook.store.reading() as tables:
                    return tables.watched.latest(1)

            eventually(lambda: latest().end > stopped, 120)
            assert latest().is_moved
            assert page.put("/api/view?camera=door").status_code == 200
            eventually(lambda: not latest().is_moved, 120)
