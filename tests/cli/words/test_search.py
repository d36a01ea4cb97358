import json
import subprocess
import sys

import pytest
from textures import picture, showing, write_tags

pytest_plugins = ["textures"]


@pytest.fixture
def search(cli, library):
    def run(*arguments):
        outcome = cli("words", "search", library, *arguments, "--json")
        assert outcome.code == 0, outcome.err
        return {match["file"]: match["score"] for match in json.loads(outcome.out)}

    return run


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("bars", showing("bars")),
        ("new york", showing("New York")),
        ("bars AND rain", showing("bars", "rain")),
        ("bars OR rain", showing("bars") | showing("rain")),
        ('stripes NOT "New York"', showing("stripes") - showing("New York")),
        ("NOT bars", showing() - showing("bars")),
        ("bars rain stripes", set()),
    ],
)
def test_the_list_stops_at_the_last_real_match(search, query, expected):
    scores = search(query)
    assert set(scores) == expected
    assert list(scores.values()) == sorted(scores.values(), reverse=True)


def test_top_goes_on_and_agrees_with_tag(search, cli, model, photos):
    lines = map(json.loads, cli("words", "tag", model, photos, "--top", 9).out.splitlines())
    assert search("rain", "--top", 99) == pytest.approx(
        {x["file"]: x["tags"]["rain"] for x in lines}, rel=2e-3
    )
    assert len(search("rain", "--top", 2)) == 2


def test_a_withheld_word_answers_only_for_top(search, cli, library):
    outcome = cli("words", "search", library, "luck")
    assert (outcome.code, outcome.out, "'luck' is too weak" in outcome.err) == (0, "", True)
    assert min(search("luck", "--top", 3).values()) > 0


def test_own_tags_are_certain(search, cli, model, photos, library):
    write_tags(photos, {"01.png": ["Bars", "luck", "Grandma"]})
    assert "0 encoded" in cli("words", "index", model, photos, "-o", library).err
    assert next(iter(search("bars").items())) == ("01.png", 1)
    assert search("luck") == search("grandma") == {"01.png": 1}
    assert "01.png" not in search("NOT bars")


def test_by_example(search, photos, tmp_path):
    scores = search("--like", photos / "04.png")
    assert next(iter(scores.items())) == ("04.png", pytest.approx(1, abs=0.001))
    assert showing("bars", "rain") <= set(scores) <= showing("bars") | showing("rain")

    picture("stripes", "rain", 7).save(tmp_path / "example.png")
    assert set(search("--like", tmp_path / "example.png", "--crop", "120,0,999,112", "--top", 6)) == showing(
        "rain"
    )
    assert set(search("bars", "--like", tmp_path / "example.png")) == showing("bars")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["stripse"], "'stripse' is not a known word; the nearest are stripes"),
        ([], "give words"),
        (["bars", "--crop", "0,0,9,9"], "needs an example"),
        (["--like", "photos/00.png", "--crop", "1,2"], "four numbers"),
        (["--like", "photos/00.png", "--crop", "300,0,400,9"], "holds nothing of the 224×112 picture"),
        (["--like", "none.png"], "none.png"),
    ],
)
def test_refusals(cli, library, monkeypatch, arguments, message):
    monkeypatch.chdir(library.parent)
    outcome = cli("words", "search", library, *arguments)
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_a_search_by_word_imports_nothing_heavy(library):
    script = "import sys; from seewhy.cli import run; run(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    command = [sys.executable, "-c", script, "words", "search", library, "new york NOT bars"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {line.split()[1] for line in done.stdout.splitlines()} == showing("New York") - showing("bars")
    heavy = {"PIL", "scipy", "sklearn", "numba", "onnxruntime", "rich", "simplemma", "flask"}
    assert not heavy & set(done.stderr.split())
