"""Teaching a logbook a word, and what is left of a visit once its portrait has expired."""

import csv
import io
import json
from math import inf

import pytest
from logbooks import VISITS, ids, names
from PIL import Image
from receivers import eventually
from recorders import GATE, record

from seewhy import Logbook, SeewhyError
from seewhy.logbook import words
from seewhy.words.index import items

pytestmark = pytest.mark.slow
pytest_plugins = ["recorders", "logbooks", "tiny_encoders"]

REDS = {name for name in VISITS if "red" in name}
MOMENT = 1e-9  # days


@pytest.fixture
def weights(tiny_encoders):
    return tiny_encoders[0]


@pytest.fixture
def taught(described_site):
    """The site's logbook, in which the staff wear red."""
    visits = ids(described_site)
    described_site.teach(visits["red at nine"], "staff")
    described_site.teach([visits["blue"], visits["green"]], "staff", False)
    return described_site


def crossings(logbook, query):
    return [(row["in"], row["out"]) for row in logbook.counts("day", lines=GATE, words=query)]


def monday(logbook, query):
    """The ins, the outs and the undecided crossings of the door's first day."""
    row = logbook.counts("day", lines=GATE, words=query)[0]
    return row["in"], row["out"], row["undecided"]


def with_portraits(page):
    visits = page.get("/api/visits").json["visits"] + page.get("/api/visits?wrong").json["visits"]
    return set(names(visit for visit in visits if visit["portrait"]))


def test_a_taught_word_finds_like_visits_best_first_within_the_filters(taught):
    found = taught.search("staff")
    scores = [visit["score"] for visit in found]
    assert (set(names(found)), names(found)[0], scores[0]) == (REDS, "red at nine", 1)
    assert scores == sorted(scores, reverse=True)
    assert taught.search("staff", top=2) == found[:2]
    assert names(taught.search("staff", start="2026-03-03")) == ["red next day"]
    assert set(names(taught.search("NOT staff"))) == set(VISITS) - REDS
    assert taught.search("staff", camera="yard") == []

    taught.set_wrong(ids(taught)["red"])
    assert set(names(taught.search("staff"))) == REDS - {"red"}


def test_a_word_splits_the_counts_of_lines_and_of_all(taught):
    assert crossings(taught, "staff") == [(3, 0), (1, 0), (0, 0)]
    assert crossings(taught, "NOT staff") == [(0, 2), (0, 0), (0, 1)]
    rows = taught.counts("day", words="staff")
    assert [(row["watched"], row["entered"], row["most"]) for row in rows] == [
        (32, 3, 1),
        (7, 1, 1),
        (6, 0, 0),
    ]


def test_a_verdict_overrules_the_model_until_it_is_taken_back(taught):
    red = ids(taught)["red next day"]
    taught.teach(red, "staff", False)
    assert "red next day" in names(taught.search("NOT staff"))
    taught.teach(red, "staff", None)
    assert set(names(taught.search("staff"))) == REDS


def test_the_commands_take_a_query(taught, cli, weights):
    found = cli("people", "search", taught.path, "NOT", "staff", "--json", "--weights", weights)
    assert json.loads(found.out) == taught.search("NOT staff")
    counted = cli("people", "counts", taught.path, "--only", "staff", "--json", "--weights", weights)
    assert json.loads(counted.out) == taught.counts(words="staff")


def test_later_visits_are_described_and_get_the_word_without_being_asked(taught, weights, tmp_path):
    record(tmp_path / "in/door/2026-03-04/08.00.00.mp4", 1, 12)
    Logbook.index(tmp_path / "in", taught.path, weights=weights).close()
    assert crossings(taught, "staff")[2] == (1, 0)
    assert crossings(taught, "NOT staff")[2] == (0, 1)


def test_expiry_spares_judged_portraits_and_keeps_words_and_counts(taught, recordings, weights, serve):
    taught.set_wrong(ids(taught)["yard blue"])
    before = taught.search(), crossings(taught, "staff"), crossings(taught, "NOT staff")
    Logbook.index(recordings, taught.path, keep=1, weights=weights).close()
    with serve(taught.path, "--weights", weights) as page:
        assert with_portraits(page) == set(VISITS)

        Logbook.index(recordings, taught.path, keep=MOMENT, weights=weights).close()
        assert with_portraits(page) == {"red at nine", "blue", "green", "yard blue"}
        expired = page.get(f"/api/visits/{ids(taught)['red']}").json
    assert [(tag["word"], tag["source"]) for tag in expired["tags"]] == [("staff", "predicted")]
    assert (taught.search(), crossings(taught, "staff"), crossings(taught, "NOT staff")) == before
    found = names(taught.search("staff"))
    assert (found[0], set(found)) == ("red at nine", REDS)


def test_an_expired_visit_is_undecided_for_a_word_that_is_taught_later(taught, recordings, weights):
    Logbook.index(recordings, taught.path, keep=MOMENT, weights=weights).close()
    visits = ids(taught)
    taught.teach(visits["blue"], "guest")
    taught.teach([visits["red at nine"], visits["green"]], "guest", False)
    assert names(taught.search("guest")) == ["blue"]
    assert set(names(taught.search("NOT guest"))) == {"red at nine", "green"}
    assert monday(taught, "guest") == (0, 1, 3)
    assert monday(taught, "NOT guest") == (1, 0, 3)
    assert monday(taught, "staff OR guest") == (3, 1, 1)  # the reds are staff, whatever else they are
    assert monday(taught, "NOT staff AND NOT guest") == (0, 0, 1)
    with pytest.raises(SeewhyError):
        taught.teach(visits["blue at nine"], "guest")


def test_a_visit_that_expired_before_it_was_described_is_undecided(
    site, recordings, weights, tmp_path, cli, serve
):
    Logbook.index(recordings, site.path, keep=MOMENT).close()
    Logbook.index(recordings, site.path, keep=30, words=True, weights=weights).close()
    assert monday(site, "staff") == monday(site, "NOT staff") == (0, 0, 5)

    record(tmp_path / "in/door/2026-03-04/08.00.00.mp4", 1, 12)
    with Logbook.index(tmp_path / "in", site.path, weights=weights) as logbook:
        red, blue = (visit["id"] for visit in logbook.search(start="2026-03-04"))
        logbook.teach(red, "staff")
        logbook.teach(blue, "staff", False)
        assert [visit["id"] for visit in logbook.search("NOT staff")] == [blue]
        assert monday(logbook, "staff") == monday(logbook, "NOT staff") == (0, 0, 5)
        logbook.set_marks("door", lines=GATE)
        totals = logbook.queries.totals("door", ["person"], "NOT staff")
        assert totals == {("gate", "in"): 0, ("gate", "out"): 1, ("gate", "undecided"): 6}

    asked = [site.path, "--weights", weights]
    assert "undecided: 8 of 10 visits" in cli("people", "search", *asked, "staff").err
    header, *_ = cli("people", "counts", *asked, "--only", "staff").out.splitlines()
    assert "undecided" in header.split()
    cli("people", "counts", *asked, "--only", "staff", "--by", "day", "-o", tmp_path / "counts.csv")
    assert next(csv.DictReader((tmp_path / "counts.csv").read_text().splitlines()))["undecided"] == "5"
    with serve(*asked) as page:
        listed = page.get("/api/visits?words=staff").json
        assert (listed["total"], listed["undecided"]) == (1, 8)
        assert set(names(page.get("/api/visits?q=staff&undecided").json["visits"])) == set(VISITS)


def test_only_the_words_that_were_taught_or_counted_by_outlast_a_portrait(taught, recordings, weights):
    def kept():
        with taught.store.reading() as tables:
            return {word for (word,) in tables.sql.execute("SELECT word FROM kept_words")}

    before = monday(taught, "NOT a red hat")
    taught.search("woman")
    Logbook.index(recordings, taught.path, keep=MOMENT, weights=weights).close()
    assert kept() == {"staff", "a red hat"}
    assert monday(taught, "NOT a red hat") == before
    assert monday(taught, "woman")[2] == 3

    Logbook.index(recordings, taught.path, words=False).close()
    assert kept() == {"staff"}


def test_portraits_expire_when_the_encoders_cannot_be_loaded_and_words_can_be_turned_off(
    taught, cli, tmp_path
):
    record(tmp_path / "in/door/2026-03-04/08.00.00.mp4", 1, 12)
    (tmp_path / "no weights").mkdir()
    command = ["people", "index", tmp_path / "in", "-o", taught.path, "--weights", tmp_path / "no weights"]
    failed = cli(*command, "--keep", MOMENT)
    assert (failed.code, "--no-words" in failed.err) == (2, True)
    with taught.store.reading() as tables:
        assert len(tables.portraits.all()) == 3  # the judged ones

    record(tmp_path / "in/door/2026-03-05/08.00.00.mp4", 1, 12)
    assert cli(*command, "--no-words").code == 0
    record(tmp_path / "in/door/2026-03-06/08.00.00.mp4", 1, 12)
    assert cli(*command).code == 0


def test_a_portrait_that_expires_while_it_is_described_leaves_no_vector(site, weights, monkeypatch):
    with Logbook(site.path, weights=weights) as logbook:
        read = words._read

        def expire_and_read(model, portrait):
            logbook.words.delete_portraits(stored_until=inf)
            return read(model, portrait)

        monkeypatch.setattr(words, "_read", expire_and_read)
        with logbook.store.writing() as tables:
            tables.settings.want_words()
        logbook.words.describe()
        with logbook.store.reading() as tables:
            assert (len(tables.portraits.all()), len(items.encoded_items(tables.sql))) == (0, 0)


def test_a_running_server_expires_portraits_and_overwrites_them_in_the_file(site, serve):
    with serve(site.path) as page:
        portrait = page.get(f"/api/visits/{ids(site)['green']}/portrait").data
    site.close()
    assert portrait[-200:-150] in site.path.read_bytes() or portrait[-100:-50] in site.path.read_bytes()
    with serve(site.path, "--keep", 0) as page:
        eventually(lambda: not with_portraits(page))
        assert page.get("/api/visits").json["total"] == len(VISITS)
    assert b"JFIF" not in site.path.read_bytes()


def test_the_page_asks_for_words_teaches_one_and_searches_and_counts_by_it(site, serve, weights):
    def judge(name, fits):
        answer = page.patch(f"/api/visits/{ids(site)[name]}", json={"word": "staff", "fits": fits})
        return [(tag["word"], tag["source"]) for tag in answer.json["tags"]]

    def is_described():
        return page.get("/api/visits?q=person OR NOT person").json.get("total") == len(VISITS)

    with serve(site.path, "--weights", weights) as page:
        assert page.put("/api/words", json={"wanted": True}).status_code == 200
        assert page.get("/api/state").json["words"] is True
        eventually(is_described, 300)
        assert judge("red at nine", True) == [("staff", "confirmed")]
        assert judge("blue", False) == [("staff", "rejected")]
        judge("green", False)

        best_first = names(page.get("/api/visits?q=staff").json["visits"])
        assert (best_first[0], set(best_first)) == ("red at nine", REDS)
        found = page.get("/api/visits?q=Staff").json["visits"]
        assert [visit["fits"] for visit in found] == [True, None, None, None]
        latest_first = names(page.get("/api/visits?words=staff").json["visits"])
        assert latest_first == ["red next day", "red at eleven", "red at nine", "red"]
        answer = page.get("/api/counts?camera=door&at=2026-03-02&words=staff").json
        entered = answer["cards"][0]["classes"][0]["figures"][0]
        assert (entered["number"], entered["of"], entered["visits"]["words"]) == ("3", "6", "staff")
        table = page.get("/api/counts.csv?camera=door&at=2026-03-02&words=NOT staff")
        assert table.headers["Content-Disposition"].endswith("counts-door-2026-03-02-only-NOT-staff.csv")
        assert [line.split(",")[-1] for line in table.text.splitlines()[:2]] == ["only", "NOT staff"]

        address = f"/api/visits/{ids(site)['red']}/portrait"
        whole, lit = (Image.open(io.BytesIO(page.get(address + query).data)) for query in ("", "?word=staff"))
        assert lit.width / lit.height == pytest.approx(0.8 * whole.width / (0.76 * whole.height), abs=0.03)
        assert judge("blue", None) in ([], [("staff", "predicted")])
