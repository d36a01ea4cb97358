import pytest

from seewhy.people.delivery import receiver


@pytest.fixture(autouse=True)
def state(monkeypatch, tmp_path):
    """A folder of queues for this test alone, and short pauses."""
    monkeypatch.setenv("SEEWHY_STATE", str(tmp_path / "state"))
    monkeypatch.setattr(receiver, "_FIRST_PAUSE", 0.01)
    monkeypatch.setattr(receiver, "_LONGEST_PAUSE", 0.1)
    return tmp_path / "state"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(receiver, "_CLOSING_IDLE_SECONDS", 0.4)
