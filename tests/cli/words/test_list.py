import json

from albums import album, exiftool

FIELDS = ("-Subject", "-IPTC:Keywords", "-HierarchicalSubject")


def test_json_lines_and_the_table_name_the_source(cli, tmp_path):
    album(tmp_path, "a.jpg", "b.jpg", metadata_csv="file,label,tags\na.jpg,pets,[b]cat[/b];<b>x</b>;=1+1")
    tags = ["[b]cat[/b]", "<b>x</b>", "=1+1"]
    assert list(map(json.loads, cli("words", "list", tmp_path, "--json").out.splitlines())) == [
        {"file": "a.jpg", "words": tags, "label": "pets", "source": "metadata.csv"},
        {"file": "b.jpg", "words": [], "label": None, "source": None},
    ]
    table = cli("words", "list", tmp_path)
    assert table.code == 0
    assert table.out.splitlines()[2].split() == ["a.jpg", *"; ".join(tags).split(), "pets", "metadata.csv"]
    assert "1 of 2 photos have words" in table.err


def test_exit_codes(cli, tmp_path):
    assert cli("words", "list", tmp_path / "gone").code == 2
    assert "looked for metadata.csv" in cli("words", "list", album(tmp_path, "a.jpg")).err
    outcome = cli("words", "list", album(tmp_path, metadata_csv="file,tags\na.jpg,cat\ngone.jpg,dog"))
    assert (outcome.code, "gone.jpg" in outcome.err, "cat" in outcome.out) == (1, True, True)


def test_real_keywords_agree_with_exiftool(cli, shared):
    folder = shared / "formats/keywords"
    expected = {}
    for file in json.loads(exiftool("-json", "-sep", "|", *FIELDS, folder)):
        name = file.pop("SourceFile").rpartition("/")[2]
        expected[name] = {word for value in file.values() for word in value.split("|")}
    lines = list(map(json.loads, cli("words", "list", folder, "--json").out.splitlines()))
    assert len(lines) == 11
    for line in lines:
        sidecars = {f"{line['file']}.xmp", f"{line['file'].rpartition('.')[0]}.xmp"} & expected.keys()
        assert set(line["words"]) == expected[min(sidecars, default=line["file"])]
        assert line["source"] == min(sidecars, default="embedded")
