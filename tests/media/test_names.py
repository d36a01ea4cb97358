"""The one rule that matches written names to pictures."""

import pytest

from seewhy.media import names
from seewhy.media.names import NameIndex, best_claim, stem


def index_of(paths, **options):
    return NameIndex(((path, path) for path in paths), **options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("a/B.JPG", "b"),
        ("C:\\clips\\v.mp4", "v"),
        ("v1.3", "v1.3"),
        ("v1.3.png", "v1.3"),
        ("a.txt", "a.txt"),
        (".jpg", ".jpg"),
        ("CAFE\u0301.jpg", "caf\u00e9"),
        ("9.41\u202fAM.png", "9.41 am"),
        ("", ""),
    ],
)
def test_stem(name, expected):
    assert stem(name) == expected


@pytest.mark.parametrize("strict_folders", [False, True])
@pytest.mark.parametrize(
    ("pictures", "name", "matches"),
    [
        # Spelling.
        ("trip/a.jpg", "TRIP\\A.JPG", "trip/a.jpg"),
        ("cafe\u0301.jpg", "caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("x/a.jpg y/a.jpg", "./x//a.jpg", "x/a.jpg"),
        ("a.jpg A.jpg", "x/A.jpg", "A.jpg"),
        # Stems and suffixes.
        ("a.jpg", "a", "a.jpg"),
        ("a.jpg", "a.CR2", "a.jpg"),
        ("a.jpg a.png", "a.PNG", "a.png"),
        ("v1.jpg v1.2.jpg", "v1.2", "v1.2.jpg"),
        ("v1.jpg", "v1.3", ""),
        ("a.jpg", "b.jpg", ""),
        # The longest shared tail wins, even over the suffix.
        ("set/x/a.jpg set/y/a.jpg", "y/a.jpg", "set/y/a.jpg"),
        ("x/a.jpg y/a.jpg", "/home/me/y/a.jpg", "y/a.jpg"),
        ("a.jpg x/a.png", "x/a.jpg", "x/a.png"),
        ("1/x/a.jpg 2/x/a.jpg x/a.jpg", "2/x/a.jpg", "2/x/a.jpg"),
        # Ambiguity.
        ("x/a.jpg y/a.jpg", "a.jpg", "x/a.jpg y/a.jpg"),
        ("a.jpg a.png", "a", "a.jpg a.png"),
        ("1/x/a.jpg 2/x/a.jpg y/a.jpg", "x/a.jpg", "1/x/a.jpg 2/x/a.jpg"),
    ],
)
def test_a_name_finds_the_pictures_that_fit_best(pictures, name, matches, strict_folders):
    assert index_of(pictures.split(), strict_folders=strict_folders).find(name) == matches.split()


@pytest.mark.parametrize(
    ("pictures", "name", "lenient", "strict"),
    [
        ("x/a.jpg", "y/a.jpg", "x/a.jpg", ""),
        ("x/a.jpg z/a.jpg", "y/a.jpg", "x/a.jpg z/a.jpg", ""),
        ("a.jpg x/a.jpg", "y/a.jpg", "a.jpg x/a.jpg", "a.jpg"),
        ("a.jpg 1/x/a.jpg", "2/x/a.jpg", "1/x/a.jpg", "a.jpg"),
    ],
)
def test_strict_folders_refuse_a_picture_in_another_folder(pictures, name, lenient, strict):
    assert index_of(pictures.split()).find(name) == lenient.split()
    assert index_of(pictures.split(), strict_folders=True).find(name) == strict.split()


def test_a_refused_picture_gives_way_only_to_one_that_fits_as_well():
    index = index_of(["val/a.jpg", "train/a.jpg"])
    assert index.find("a.jpg", accept=lambda path: "val" not in path) == ["train/a.jpg"]
    assert index.find("val/a.jpg", accept=lambda path: "val" not in path) == []


def test_a_preference_counts_after_the_folders_and_before_the_suffix():
    index = index_of(["near/a.png", "far/a.jpg"])
    assert index.find("a.jpg", prefer=lambda path: "near" in path) == ["near/a.png"]
    assert index.find("far/a.jpg", prefer=lambda path: "near" in path) == ["far/a.jpg"]


@pytest.mark.parametrize(
    ("claims", "winner"),
    [
        ("y/a.jpg", "y/a.jpg"),
        ("y/a.jpg x/a.png", "x/a.png"),
        ("a.png a.JPG", "a.JPG"),
        ("A.jpg a.jpg", "a.jpg"),
        ("a.jpg a.jpg", "a.jpg"),
        ("y/a.jpg z/a.jpg", None),
    ],
)
def test_a_picture_belongs_to_the_name_that_fits_it_best(claims, winner):
    assert best_claim("/set/x/a.jpg", claims.split()) == winner


@pytest.mark.parametrize("strict_folders", [False, True])
@pytest.mark.parametrize("written", ["{}/a.jpg", "/old/{}/A.png", "other{}/a.jpg", "a.jpg"])
def test_look_ups_do_not_visit_every_namesake(monkeypatch, written, strict_folders):
    """Counts the reads of a parsed name, which would be count² if each look-up went through all of them."""
    count = 500
    reads = []

    class CountingName(names._Name):
        def __getattribute__(self, field):
            reads.append(field)
            return super().__getattribute__(field)

    monkeypatch.setattr(names, "_Name", CountingName)
    index = index_of([f"{number}/a.jpg" for number in range(count)], strict_folders=strict_folders)
    for number in range(count):
        index.find(written.format(number))
    assert count < len(reads) < 30 * count
