import pytest
from albums import album, words


@pytest.mark.parametrize(
    ("written", "photo"),
    [
        ("A.JPG", "a.jpg"),
        ("a", "a.jpg"),
        ("a.CR2", "a.jpg"),
        ("a.psd", "a.jpg"),
        ("caf\u00e9.jpg", "cafe\u0301.jpg"),
        ("C:\\Users\\me\\trip\\a.jpg", "trip/a.jpg"),
        ("/elsewhere/a.jpg", "a.jpg"),
        ("trip/a.jpg", "images/trip/a.jpg"),
    ],
)
def test_a_name_finds_its_photo(tmp_path, written, photo):
    album(tmp_path, photo, "other/b.jpg", metadata_csv=f"file,tags\n{written},cat")
    assert words(tmp_path) == {photo: ["cat"], "other/b.jpg": []}


def test_a_missing_photos_words_go_to_no_namesake(tmp_path, caplog):
    album(tmp_path, "a.jpg", "y/a.jpg", metadata_csv="file,tags\nx/a.jpg,cat\na.jpg,dog\nclip.mp4,cow")
    assert words(tmp_path) == {"a.jpg": ["dog"], "y/a.jpg": []}
    assert caplog.messages == [f"skipped {tmp_path / 'metadata.csv'}, line 2: there is no photo x/a.jpg"]


def test_an_ambiguous_name_is_reported(tmp_path, caplog):
    album(tmp_path, "x/a.jpg", "y/a.jpg", metadata_csv="file,tags\na.jpg,cat")
    assert words(tmp_path) == {"x/a.jpg": [], "y/a.jpg": []}
    assert "line 2: a.jpg could be x/a.jpg or y/a.jpg" in caplog.text


def test_many_missing_photos_end_in_a_count(tmp_path, caplog):
    rows = "".join(f"{number}.jpg,cat\n" for number in range(100)) * 2
    assert words(album(tmp_path, "0.jpg", metadata_csv=f"file,tags\n{rows}")) == {"0.jpg": ["cat"]}
    assert len(caplog.messages) == 21
    assert "79 more" in caplog.messages[-1]
