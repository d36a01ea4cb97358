import json
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from albums import exif_fields
from PIL import Image
from textures import PAIRS, found, learn, showing, stalled, write_photos, write_tags

from seewhy import PhotoLibrary

pytestmark = pytest.mark.slow
pytest_plugins = ["textures"]

TRUTH = {f"{number:02}.png": set(pair) for number, pair in enumerate(PAIRS)}
SMALL = ("--descriptor", "sift", "--size", 16, "--gaussians", 32)


def read(text):
    return {line["file"]: line["tags"] for line in map(json.loads, text.splitlines())}


def words(text):
    return {file: set(tags) for file, tags in read(text).items()}


def test_tags_stop_where_the_evidence_stops(cli, model, photos):
    write_tags(photos, {"00.png": ["rain"]})  # a photo's own tags play no part
    outcome = cli("words", "tag", model, photos)
    assert (outcome.code, words(outcome.out)) == (0, TRUTH)
    assert words(cli("words", "tag", model, photos / "00.png", "--threshold", 1).out) == {"00.png": set()}


def test_top_answers_for_withheld_words_too(cli, model, photos):
    for tags in read(cli("words", "tag", model, photos, "--top", 99).out).values():
        assert (len(tags), "luck" in tags) == (5, True)
        assert [1, *tags.values(), 0] == sorted({1, *tags.values(), 0}, reverse=True)


def test_learn_says_how_reliable_each_word_is(cli, tagged_photos, model, tmp_path):
    outcome = cli("words", "learn", tagged_photos, "-o", tmp_path / "again", *SMALL, "--json")
    rows = {row.pop("word"): row for row in json.loads(outcome.out)}
    assert rows["bars"] == {"photos": 18, "average_precision": 1, "withheld": False}
    assert [word for word in rows if rows[word]["withheld"]] == ["luck"]
    assert "(1 of 5 words): luck" in outcome.err
    assert (tmp_path / "again").read_bytes() == model.read_bytes()


def test_a_dozen_photos_are_enough(cli, photos, tagged_photos, tmp_path):
    write_tags(photos, TRUTH)
    model = learn(photos, tmp_path / "model", "--gaussians", 32)
    assert words(cli("words", "tag", model, tagged_photos).out).items() >= TRUTH.items()


def test_evaluate_scores_the_tags(cli, model, tagged_photos, photos):
    write_tags(photos, TRUTH)
    figures = json.loads(cli("words", "evaluate", model, tagged_photos, photos, "--json").out)
    assert figures == {"tag_f1": pytest.approx(2 / 3), "search_by_word_map": 1}  # all five words go to all


def test_a_model_without_words_searches_by_example_only(cli, photos, tmp_path):
    model = learn(photos, tmp_path / "model", "--method", "kmeans")
    assert "without words" in cli("words", "tag", model, photos).err
    PhotoLibrary.index(model, photos, tmp_path / "library").close()
    assert set(found(tmp_path / "library", like=photos / "04.png", top=2)) == showing("bars", "rain")


def test_corrections_feed_the_next_learn(cli, tagged_photos, library, photos, tmp_path):
    """The user renames `rain` to `hail` where it comes with bars, in photos that `learn` is not given."""
    shutil.copy(tagged_photos / "00.png", photos / "known.png")
    write_photos(photos / "more", 12, 300)
    with PhotoLibrary.index(tagged_photos.parent / "textures.model", photos, library) as opened:
        opened.correct("known.png", "luck", False)
        for name in showing("bars", "rain"):
            for file in (name, f"more/{name}"):
                opened.correct(file, "hail", True)
    outcome = cli(
        "words", "learn", tagged_photos, "-o", tmp_path / "next", *SMALL, "--library", library, "--json"
    )
    counts = {row["word"]: row["photos"] for row in json.loads(outcome.out)}
    assert (counts["hail"], counts["luck"], "5 corrections on 5 photos" in outcome.err) == (4, 11, True)
    PhotoLibrary.index(tmp_path / "next", tagged_photos, tmp_path / "tagged_photos.library").close()
    assert set(found(tmp_path / "tagged_photos.library", "hail", top=6)) == showing("bars", "rain", count=36)


def test_sidecars_hold_the_tags_and_are_not_learned_from(cli, model, photos):
    before = {path: path.read_bytes() for path in photos.iterdir()}
    (photos / "01.png.xmp").write_text("<broken")
    outcome = cli("words", "tag", model, photos, "--write-xmp")
    assert (outcome.code, "01.png.xmp" in outcome.err, words(outcome.out)) == (1, True, TRUTH)
    assert set(exif_fields(photos / "00.png.xmp")["Subject"]) == TRUTH["00.png"]
    assert {path: path.read_bytes() for path in before} == before
    assert json.loads(cli("words", "list", photos / "00.png", "--json").out)["words"] == []


def test_odd_pictures_get_finite_answers_and_broken_ones_are_named(cli, model, tmp_path):
    for name, size in {"dot.png": (1, 1), "blank.png": (64, 64), "wide.png": (3000, 200)}.items():
        Image.new("RGB", size).save(tmp_path / name)
    (tmp_path / "broken.png").touch()
    outcome = cli("words", "tag", model, tmp_path, "--top", 5)
    assert (outcome.code, list(read(outcome.out))) == (1, ["blank.png", "dot.png", "wide.png"])
    assert all(0 < p < 1 for tags in read(outcome.out).values() for p in tags.values())
    assert cli("words", "tag", model, tmp_path / "broken.png").code == 2


def test_inputs_are_never_overwritten(cli, model, photos):
    write_tags(photos, TRUTH)
    for output in (model, photos / "metadata.csv", photos / "00.png"):
        assert "is also an input" in cli("words", "tag", model, photos, "-o", output).err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_a_kill_leaves_the_old_output_and_the_work_goes_on(cli, model, photos, tmp_path, number):
    arguments = ("words", "tag", model, photos, "-o", tmp_path / "tags.jsonl")
    (tmp_path / "tags.jsonl").write_text("old")
    with stalled("photo", 8, *arguments) as process:
        process.send_signal(number)
        process.wait()
    assert (tmp_path / "tags.jsonl").read_text() == "old"
    assert "resuming after 7" in cli(*arguments, "--resume").err
    assert (tmp_path / "tags.jsonl").read_text() == cli("words", "tag", model, photos).out
    assert sorted(path.name for path in tmp_path.iterdir()) == ["photos", "tags.jsonl"]


def test_resuming_is_refused_after_a_folder_was_renamed(cli, model, photos, tmp_path):
    arguments = ("words", "tag", model, tmp_path, "-o", tmp_path / "tags.jsonl")
    with stalled("photo", 8, *arguments):
        photos.rename(tmp_path / "renamed")
    assert "changed since it was begun" in cli(*arguments, "--resume").err


def test_no_output_replaces_a_library(cli, model, tagged_photos, library, photos):
    before = library.read_bytes()
    for command in (("learn", tagged_photos, *SMALL), ("tag", model, photos), ("encode", model, photos)):
        outcome = cli("words", *command, "-o", library)
        assert (outcome.code, "library" in outcome.err, library.read_bytes()) == (2, True, before)


def test_learn_leaves_words_out(cli, tagged_photos, tmp_path):
    outcome = cli(
        "words", "learn", tagged_photos, "-o", tmp_path / "model", *SMALL, "--leave-out", "l*", "--json"
    )
    assert {row["word"] for row in json.loads(outcome.out)} == {"bars", "New York", "rain", "stripes"}


def test_a_full_disk_leaves_the_old_output(cli, model, photos, tmp_path):
    arguments = ("words", "tag", model, photos, "-o", tmp_path / "tags.jsonl")
    (tmp_path / "tags.jsonl").write_text("old")
    done = subprocess.run(
        [sys.executable, "-m", "seewhy", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, "--resume" in done.stderr, (tmp_path / "tags.jsonl").read_text()) == (
        2,
        True,
        "old",
    )
    assert (cli(*arguments, "--resume").code, words((tmp_path / "tags.jsonl").read_text())) == (0, TRUTH)
