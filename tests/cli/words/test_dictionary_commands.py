"""`words learn`, `encode` and `evaluate`, on generated photos of textures."""

import csv
import json
import re
import shutil

import numpy as np
import pytest
from PIL import Image
from textures import PAIRS, write_photos, write_tags

from seewhy import VisualDictionary
from seewhy.words import outputs

pytest_plugins = ["textures"]

SMALL = ("--descriptor", "sift", "--size", "8", "--gaussians", "24")
PATCHES = 14 * 28


def labelled(folder, count, seed, label=lambda pair: "+".join(sorted(pair))):
    write_photos(folder, count, seed)
    rows = [(f"{n:02}.png", ";".join(PAIRS[n % 12]), label(PAIRS[n % 12])) for n in range(count)]
    with (folder / "metadata.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([("file_name", "tags", "label"), *rows])
    return folder


def test_encode_writes_the_counts_that_python_gives(cli, model, photos, tmp_path):
    assert cli("words", "encode", model, photos, "-o", tmp_path / "codes").code == 0
    written = np.load(tmp_path / "codes")
    assert (sorted(written), written["files"].tolist()) == (
        ["codes", "files"],
        [f"{n:02}.png" for n in range(12)],
    )
    assert written["codes"].sum(axis=1).tolist() == [PATCHES] * 12
    assert np.array_equal(written["codes"], VisualDictionary.load(model).transform(sorted(photos.iterdir())))

    assert cli("words", "encode", model, photos, "-o", tmp_path / "two.npz", "--pyramid", 2).code == 0
    cells = np.load(tmp_path / "two.npz")["codes"].reshape(12, 5, 16)
    assert np.array_equal(cells[:, 0], written["codes"])
    assert (cells[:, 1:].sum(axis=2) == PATCHES / 4).all()


def test_encode_skips_a_broken_photo_and_resumes_after_an_interruption(
    cli, model, photos, tmp_path, monkeypatch
):
    (photos / "02.png").write_bytes(b"broken")
    whole = cli("words", "encode", model, photos, "-o", tmp_path / "whole.npz")
    assert (whole.code, whole.err.count("02.png")) == (1, 1)

    asked = []
    stops = {"07"}
    code = outputs.pyramid_code

    def stop_once(dictionary, levels, path):
        asked.append(path.stem)
        if path.stem in stops:
            raise KeyboardInterrupt
        return code(dictionary, levels, path)

    monkeypatch.setattr(outputs, "pyramid_code", stop_once)
    command = ("words", "encode", model, photos, "-o", tmp_path / "resumed.npz")
    assert (cli(*command).code, (tmp_path / "resumed.npz").exists()) == (130, False)
    asked.clear()
    stops.clear()
    assert (cli(*command, "--resume").code, sorted(asked)) == (1, ["07", "08", "09", "10", "11"])
    for name, array in np.load(tmp_path / "whole.npz").items():
        assert len(array) == 11
        assert np.array_equal(np.load(tmp_path / "resumed.npz")[name], array)


def test_evaluate_scores_the_labels(cli, model, tmp_path):
    train = labelled(tmp_path / "train", 24, 200)
    test = labelled(tmp_path / "test", 12, 300)
    figures = json.loads(cli("words", "evaluate", model, train, test, "--json").out)
    assert (figures["accuracy"], figures["map"]) == pytest.approx((1, 1), abs=0.02)
    assert re.search(r"accuracy.* 100\.0", cli("words", "evaluate", model, train, test).out)


def test_evaluate_says_what_it_lacks(cli, model, photos):
    outcome = cli("words", "evaluate", model, photos, photos)
    assert (outcome.code, "`label` column" in outcome.err) == (2, True)


def test_labels_never_reach_learning(cli, tmp_path):
    for name, label in {"a": str, "b": lambda pair: "same"}.items():
        folder = labelled(tmp_path / name, 12, 0, label)
        assert cli("words", "learn", folder, "-o", tmp_path / f"{name}.model", *SMALL).code == 0
    assert (tmp_path / "a.model").read_bytes() == (tmp_path / "b.model").read_bytes()


def test_learn_names_each_broken_photo_once_and_goes_on(cli, photos, tmp_path):
    write_tags(photos, {f"{n:02}.png": PAIRS[n] for n in range(10)})
    for name in ("03.png", "11.png"):
        (photos / name).write_bytes(b"broken")
    outcome = cli("words", "learn", photos, "-o", tmp_path / "m", *SMALL)
    assert (outcome.code, outcome.err.count("03.png"), outcome.err.count("11.png")) == (1, 1, 1)
    assert VisualDictionary.load(tmp_path / "m").size_ == 8


def test_only_kmeans_learns_without_words(cli, photos, tmp_path):
    command = ("words", "learn", photos, "-o", tmp_path / "m", "--descriptor", "sift")
    refused = cli(*command)
    assert (refused.code, "looked for metadata.csv" in refused.err, "--method kmeans" in refused.err) == (
        2,
        True,
        True,
    )
    learned = cli(*command, "--method", "kmeans", "--report", tmp_path / "r.html")
    assert (learned.code, "the size is 96" in learned.err) == (0, True)
    assert (tmp_path / "r.html").read_text().count('class="card"') == 96


@pytest.mark.parametrize("method", ["corrected", "paper", "kmeans"])
def test_a_blank_photo_and_a_single_pixel_give_finite_codes(cli, tmp_path, method):
    Image.new("RGB", (1, 1)).save(tmp_path / "dot.png")
    Image.new("RGB", (90, 60), "white").save(tmp_path / "blank.png")
    write_tags(tmp_path, {"dot.png": ["dot"], "blank.png": ["blank"]})
    options = ("--descriptor", "sift", "--method", method, "--report", tmp_path / "r.html")
    assert cli("words", "learn", tmp_path, "-o", tmp_path / "m", *options).code == 0
    assert VisualDictionary.load(tmp_path / "m").transform([tmp_path / "dot.png"]).sum() == 28 * 28


def test_the_report_is_self_contained_and_keeps_tags_as_text(cli, photos, tmp_path):
    write_tags(photos, {f"{n:02}.png": [w.replace("rain", "<b>x") for w in PAIRS[n]] for n in range(12)})
    assert (
        cli("words", "learn", photos, "-o", tmp_path / "m", *SMALL, "--report", tmp_path / "r.html").code == 0
    )
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r'<h2 id="(.*?)"', page) == ["text-words", "visual-words", "topics", "blocks", "trace"]
    assert set(re.findall(r'src="(.{10})', page)) == {"data:image"}
    assert "<b>x" not in page
    assert re.search(r'<li>&lt;b&gt;x <span class="note">(9\d|100)%', page), "a visual word of its own"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "missing/m"], "no folder"),
        (["-o", "m", "--report", "missing/r.html"], "no folder"),
        (["-o", "m", "--report", "m"], "same file"),
        (["-o", "photos/metadata.csv"], "also an input"),
        (["-o", "photos/00.png"], "also an input"),
        (["-o", "m", "--method", "kmeans", "--topics", "3"], "do not apply"),
    ],
)
def test_learn_refuses_before_the_work_begins(cli, tagged_photos, tmp_path, monkeypatch, options, message):
    shutil.copytree(tagged_photos, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    outcome = cli("words", "learn", "photos", *options)
    assert (outcome.code, outcome.err.count("\n"), message in outcome.err) == (2, 1, True)
