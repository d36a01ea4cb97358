import json

import pytest

from seewhy.runtime import documents, tables, text
from seewhy.runtime.errors import BadFile


@pytest.fixture
def file(tmp_path):
    def make(content, encoding="utf-8"):
        path = tmp_path / "file"
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return make


def encoded(content, encoding):
    """As programs save it: Python leaves out the byte-order mark where the encoding names the order."""
    mark = "\ufeff" if encoding.endswith(("-le", "-be")) else ""
    return (mark + content).encode(encoding)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_gives_the_same_text(file, encoding, end):
    path = file(encoded(f"café – 5 €{end}b{end}", encoding))
    assert text.read_text(path) == text.read_head(path) == "café – 5 €\nb\n"


def test_latin_1_with_bytes_that_windows_lacks(file):
    assert text.read_text(file(b"\xe9\x81")) == "é\x81"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32-be", "cp1252"])
@pytest.mark.parametrize("word", ["a", "cat", "café", "Köln", "ÀÉÎÕÜ", "½ ° ±", "\x1b[31m.jpg"])
def test_one_word_is_enough_to_tell_the_encoding(word, encoding):
    assert text.decode(encoded(word, encoding)) == word


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-32", "utf-32-be"])
def test_an_empty_file_is_read_without_a_warning(encoding, caplog):
    assert text.decode(encoded("", encoding)) == ""
    assert not caplog.records


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_refused_with_the_cause(file, encoding):
    with pytest.raises(BadFile, match="UTF-16 without a byte-order mark"):
        text.read_text(file("café", encoding))


def test_big_endian_with_a_mark():
    assert text.decode("\ufeff猫".encode("utf-16-be")) == "猫"


def test_the_head_may_end_within_a_character(file):
    assert text.read_head(file("file,tags\na" + "é" * 9000)).startswith("file,tags\na")


def test_lines_keep_their_numbers(file):
    assert list(text.read_lines(file("a\n\n  \n b\u2028c "))) == [(1, "a"), (4, "b\u2028c")]


def test_a_binary_or_missing_file_is_refused(file, tmp_path):
    with pytest.raises(BadFile, match="not a text file"):
        text.read_text(file(bytes(100)))
    with pytest.raises(BadFile, match=r"gone.*No such file"):
        text.read_text(tmp_path / "gone")


def test_a_file_past_the_limit_is_refused_unread(file):
    with (path := file("{")).open("r+b") as stream:
        stream.truncate(text.MAX_TEXT_BYTES + 1)
    with pytest.raises(BadFile, match="limit of 2 GB"):
        documents.read_json(path)


def test_a_json_error_names_its_line(file):
    with pytest.raises(BadFile, match="line 3: is not valid JSON"):
        documents.read_json(file('{\n"a": 1,\n"b" 2}'))
    with pytest.raises(BadFile, match="line 3: is not valid JSON"):
        list(documents.read_json_lines(file('{"a": 1}\n\n{"a": ')))


def test_json_may_nest_100_deep(file):
    assert json.dumps(documents.read_json(file("[" * 100 + "]" * 100))).count("[") == 100
    for deep in ("[" * 100_000 + "]" * 100_000, '{"a":' * 100_000):
        with pytest.raises(BadFile, match="nested more than 100"):
            documents.read_json(file(deep))


def test_brackets_in_strings_are_not_nesting(file):
    value = ["[" * 200, '\\"' + "{" * 200, "\\", "[" * 200]
    assert documents.read_json(file(json.dumps(value))) == value


def test_xml_is_decoded_by_its_bytes_and_keeps_namespaces(file):
    root = documents.read_xml(
        file(
            '\n<?xml version="1.0" encoding="UTF-8"?><a xmlns:n="u" n:k="v"><n:b>é &amp;</n:b></a>', "utf-16"
        )
    )
    assert (root.findtext("{u}b"), root.get("{u}k")) == ("é &", "v")


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY x "xx">]><a>&x;</a>', "entities are not expanded"),
        ('<!DOCTYPE a [<!ENTITY x SYSTEM "other.txt">]><a>&x;</a>', "entities are not expanded"),
        ("<a>" * 101 + "</a>" * 101, "nested more than 100"),
        ("<a>" * 5000 + "</a>" * 5000, "nested more than 100"),
        ("<a>\n<b></a>", "line 2: is not valid XML"),
        ("", "not valid XML"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_xml_is_refused(file, document, cause):
    with pytest.raises(BadFile, match=cause):
        documents.read_xml(file(document))


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_table_as_a_spreadsheet_saves_it(file, separator):
    lines = ["My photos,,", "", "File Name, TAGS,", 'a.jpg,"x\ny",', ",,", "file_name,tags", "b.jpg"]
    table = tables.read_table(file("\r\n".join(lines).replace(",", separator), "utf-8-sig"), {"file_name"})
    assert (table.columns, table.separator) == (["file_name", "tags", ""], separator)
    assert list(table.rows) == [(4, ["a.jpg", "x\ny", ""]), (8, ["b.jpg", "", ""])]


def test_a_long_row_keeps_its_cells(file):
    assert list(tables.read_table(file("file,tags\na,b,c\n"), {"file"}).rows) == [(2, ["a", "b", "c"])]


def test_an_open_quote_does_not_swallow_the_table(file):
    with pytest.raises(BadFile, match="line 2: opens a quote"):
        list(tables.read_table(file('file,tags\na,"cat\nb,dog\n'), {"file"}).rows)


def test_a_table_without_its_header_is_refused(file):
    with pytest.raises(BadFile, match="column named file"):
        tables.read_table(file("a,b\n1,2\n"), {"file"})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_an_empty_file_is_empty_whatever_its_mark(encoding):
    assert text.decode("".encode(encoding)) == ""
