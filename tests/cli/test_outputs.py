import threading

import pytest

from seewhy.runtime.locking import claim


@pytest.mark.parametrize("command", ["people convert gt.txt", "people train gt.txt", "words learn photos"])
def test_a_second_run_with_the_same_output_is_refused(cli, tmp_path, command):
    outcomes = []
    second = threading.Thread(target=lambda: outcomes.append(cli(*command.split(), "-o", tmp_path / "out")))
    with claim(tmp_path / "out"):
        second.start()
        second.join()
    assert outcomes[0].code == 2
    assert "out: another run is writing it" in outcomes[0].err
