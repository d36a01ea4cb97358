from contextlib import suppress

import pytest

from seewhy.runtime.errors import BadFile, SeewhyError, collecting_skipped, report_skipped
from seewhy.runtime.journal import journal_for


@pytest.fixture
def run(tmp_path):
    """Replay a journal and add `records` to it; unless `finish`, the run is then interrupted."""
    (tmp_path / "input").write_text("first")

    def call(records, resume=True, settings="same", finish=False):
        inputs = [tmp_path / "input"]
        with suppress(KeyboardInterrupt), journal_for(tmp_path / "out", settings, inputs, resume) as journal:
            earlier = list(journal.replay())
            for record in records:
                report_skipped(record) if isinstance(record, BadFile) else journal.append(record)
            if not finish:
                raise KeyboardInterrupt
        return earlier

    return call


def test_records_add_up_until_a_run_finishes(run, tmp_path):
    assert run([0, {"a": 0.1}]) == []
    assert run([[]]) == [0, {"a": 0.1}]
    assert run([], finish=True) == [0, {"a": 0.1}, []]
    assert [path.name for path in tmp_path.iterdir()] == ["input"]


def test_a_forgotten_resume_resumes(run):
    run([1])
    assert run([2], resume=False) == [1]
    assert run([]) == [1, 2]


def test_a_run_with_other_settings_starts_again_and_spares_the_journal_until_it_finishes(run, tmp_path):
    run([1])
    assert run([2], resume=False, settings="other") == []
    assert run([]) == [1]
    assert run([], settings="other", finish=True) == [2]
    assert [path.name for path in tmp_path.iterdir()] == ["input"]


@pytest.mark.parametrize("tail", [b"[3", b"[3]", b"\0\0\0\n[4]\n"])
def test_a_torn_end_is_dropped(run, tmp_path, tail):
    run([1, 2])
    with next(tmp_path.glob(".*.resume")).open("ab") as journal:
        journal.write(tail)
    assert run([5]) == [1, 2]
    assert run([]) == [1, 2, 5]


def test_other_settings_or_inputs_are_refused_and_the_work_is_kept(run, tmp_path):
    run([1])
    with pytest.raises(SeewhyError, match="omit --resume"):
        run([], settings="other")
    assert run([]) == [1]
    (tmp_path / "input").write_text("second")
    with pytest.raises(SeewhyError, match="omit --resume"):
        run([])


def test_files_skipped_before_the_last_record_are_named_again(run, caplog):
    run([BadFile("a.jpg", "is empty"), 1, BadFile("b.jpg", "will be tried again")])
    run([2])
    caplog.clear()
    with collecting_skipped() as skipped:
        run([])
    assert caplog.messages == skipped == ["skipped a.jpg: is empty"]


def test_a_renamed_folder_is_refused(tmp_path):
    (tmp_path / "before").mkdir()
    (tmp_path / "before/a.jpg").touch()
    with (
        suppress(KeyboardInterrupt),
        journal_for(tmp_path / "out", "", [tmp_path / "before/a.jpg"], False) as journal,
    ):
        journal.append("before/a.jpg")
        raise KeyboardInterrupt
    (tmp_path / "before").rename(tmp_path / "after")
    with (
        pytest.raises(SeewhyError, match="omit --resume"),
        journal_for(tmp_path / "out", "", [tmp_path / "after/a.jpg"], True),
    ):
        pass
