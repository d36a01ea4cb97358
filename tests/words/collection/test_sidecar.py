import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from albums import album, exif_fields, exiftool, words, write, xmp
from PIL import Image

from seewhy.runtime.errors import BadFile
from seewhy.words.collection.formats.sidecar import KeywordEdit, edit_sidecars, write_sidecar
from seewhy.words.collection.formats.xmp import parse_xmp

LISTS = ("XMP-dc:Subject", "XMP-lr:HierarchicalSubject", "XMP-digiKam:TagsList")


def machine_made(path):
    return parse_xmp(path.read_text(), path).keywords.machine_made()


def write_verdicts(photo, confirmed, rejected, **more):
    return edit_sidecars(photo, KeywordEdit(confirmed, rejected, **more))


def test_exiftool_finds_the_tags_where_photo_managers_look(tmp_path):
    photo = album(tmp_path, "a.jpg") / "a.jpg"
    before = photo.read_bytes(), photo.stat().st_mtime_ns
    tags = ["tiger", "<b>x</b> & ]]>", "=1+1", "b/w", "猫"]
    assert write_sidecar(photo, tags) == [tmp_path / "a.jpg.xmp"]
    fields = exif_fields(tmp_path / "a.jpg.xmp", "-G1", "-XMP:all", "-validate")
    assert [fields[name] for name in LISTS] == [
        tags,
        [f"seewhy machine-made|{tag}" for tag in tags],
        [f"seewhy machine-made/{tag}" for tag in tags],
    ]
    assert fields["ExifTool:Validate"] == "OK"
    assert (photo.read_bytes(), photo.stat().st_mtime_ns) == before
    assert words(tmp_path) == {"a.jpg": []}


def test_a_second_run_replaces_our_tags_and_keeps_the_owners(tmp_path):
    album(tmp_path, "a.jpg", a_xmp=xmp(dc_subject=["Rome", "cat"], lr_hierarchicalSubject=["Places|Rome"]))
    write_sidecar(tmp_path / "a.jpg", ["CAT", "dog", "sky"])
    assert write_sidecar(tmp_path / "a.jpg", ["sky", "cat", "dog"]) == []
    write_sidecar(tmp_path / "a.jpg", ["sky"])
    fields = exif_fields(tmp_path / "a.xmp", "-G1")
    assert [fields[name] for name in LISTS] == [
        ["Rome", "cat", "sky"],
        ["Places|Rome", "cat", "seewhy machine-made|sky"],
        ["Places/Rome", "cat", "seewhy machine-made/sky"],
    ]
    write_sidecar(tmp_path / "a.jpg", [])
    assert "sky" not in (tmp_path / "a.xmp").read_text()
    assert words(tmp_path) == {"a.jpg": ["Places", "Rome", "cat"]}


@pytest.mark.parametrize(
    ("edit", "learned"),
    [
        (["-HierarchicalSubject+=tiger"], ["tiger"]),
        (["-TagsList-=seewhy machine-made/tiger", "-TagsList+=Animals/tiger"], ["Animals", "tiger"]),
        (["-Subject+=zoo"], ["zoo"]),
        (["-Subject+=seewhy machine-made"], []),
    ],
)
def test_only_what_the_owner_confirms_or_adds_is_learned(tmp_path, edit, learned):
    (sidecar,) = write_sidecar(album(tmp_path, "a.jpg") / "a.jpg", ["tiger", "grass"])
    exiftool("-overwrite_original", *edit, sidecar)
    assert words(tmp_path) == {"a.jpg": learned}
    write_sidecar(tmp_path / "a.jpg", ["sky"])
    assert words(tmp_path) == {"a.jpg": learned}


def test_our_tags_are_not_learned_after_a_manager_copies_them_into_the_photo(tmp_path):
    (sidecar,) = write_sidecar(album(tmp_path, "a.jpg") / "a.jpg", ["tiger", "b/w"])
    copies = ["-XMP:all", "-IPTC:Keywords<Subject", "-XPKeywords<Subject", "-LastKeywordXMP<TagsList"]
    exiftool("-overwrite_original", "-tagsFromFile", sidecar, *copies, tmp_path / "a.jpg")
    sidecar.unlink()
    assert words(tmp_path) == {"a.jpg": []}


def test_a_new_sidecar_holds_the_embedded_keywords_and_nothing_else(tmp_path):
    exif = Image.Exif()
    exif[40094] = "dog".encode("utf-16-le")
    packet = xmp('xmp:Rating="4" xmp:CreateDate="2001-01-01"', dc_subject=["cat"]).encode()
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=packet, exif=exif)
    (sidecar,) = write_sidecar(tmp_path / "a.jpg", ["cat", "sky"])
    fields = exif_fields(sidecar, "-G1", "-XMP:all")
    assert (fields[LISTS[0]], fields.keys()) == (["cat", "dog", "sky"], {"SourceFile", *LISTS})
    assert words(tmp_path) == {"a.jpg": ["cat", "dog"]}


def test_comments_line_breaks_and_a_list_in_one_string_survive(tmp_path):
    packet = xmp('xmp:Label="one&#xA;two" dc:subject="cat, dog"').replace("</rdf:RDF>", "<!--é--></rdf:RDF>")
    album(tmp_path, "a.jpg", a_xmp=f'<?xml version="1.0" encoding="UTF-16"?>{packet}'.encode("utf-16"))
    (sidecar,) = write_sidecar(tmp_path / "a.jpg", ["sky"])
    fields = exif_fields(sidecar)
    assert (fields["Subject"], fields["Label"]) == (["cat", "dog", "sky"], "one\ntwo")
    assert "<!--é-->" in sidecar.read_text()


def test_real_sidecars_keep_every_field(shared, tmp_path):
    for source in (shared / "formats/keywords").iterdir():
        shutil.copyfile(source, tmp_path / source.name)
    album(tmp_path, "IMG_5910.jpg", "flatxmp.png")

    def values():
        files = json.loads(exiftool("-json", "-a", "-G1", "-XMP:all", *sidecars))
        return {
            (file["SourceFile"], field, str(item))
            for file in files
            for field, value in file.items()
            for item in (value if isinstance(value, list) else [value])
        }

    sidecars = sorted(tmp_path.glob("*.xmp"))
    known = words(tmp_path)
    before = values()
    for name in known:
        write_sidecar(tmp_path / name, ["owl"])
    assert all(machine_made(path) == {"owl"} for path in sidecars)
    assert before < values()
    assert {name: set(found) for name, found in words(tmp_path).items()} == {
        k: set(v) for k, v in known.items()
    }


@pytest.mark.parametrize(
    ("photo", "present", "written"),
    [
        ("a.jpg", ["a.xmp", "a.jpg.xmp"], ["a.jpg.xmp", "a.xmp"]),
        ("a.jpg", ["a.XMP"], ["a.XMP"]),
        ("a.jpg", ["a.xmp", "a.png"], ["a.jpg.xmp"]),
        ("a.nef", [], ["a.nef.xmp", "a.xmp"]),
    ],
)
def test_which_sidecars_are_written(tmp_path, photo, present, written):
    for name in (photo, *present):
        write(tmp_path / name, xmp() if "xmp" in name.lower() else b"pixels")
    assert write_sidecar(tmp_path / photo, []) == []
    assert [path.name for path in write_sidecar(tmp_path / photo, ["sky"])] == written


@pytest.mark.parametrize("content", [xmp(dc_subject=["cat"])[:-60], "<html/>", b"\xff\xd8\0\0"])
def test_an_unreadable_sidecar_is_named_and_left_alone(tmp_path, content):
    before = (album(tmp_path, "a.jpg", a_xmp=content) / "a.xmp").read_bytes()
    with pytest.raises(BadFile, match=r"a\.xmp"):
        write_sidecar(tmp_path / "a.jpg", ["sky"])
    assert (tmp_path / "a.xmp").read_bytes() == before


WRITER = """
import sys, pathlib, resource
from seewhy.words.collection.formats.sidecar import write_sidecar
if sys.argv[2:]:
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
for turn in range(10**6):
    write_sidecar(pathlib.Path(sys.argv[1]), [f"tag{turn}"])
"""


def is_being_written(folder):
    with suppress(FileNotFoundError):
        return any(path.stat().st_size for path in folder.glob(".*.xmp"))


def test_a_kill_in_mid_write_leaves_the_sidecar_whole(tmp_path):
    album(tmp_path, "a.jpg", a_xmp=xmp(f'xmp:Label="{"x" * 3_000_000}"', dc_subject=["cat"]))
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "a.jpg"]) as writer:
        while writer.poll() is None and not is_being_written(tmp_path):
            time.sleep(0.0005)
        writer.kill()
    assert writer.returncode == -9
    assert "x" * 3_000_000 in (tmp_path / "a.xmp").read_text()
    assert words(tmp_path) == {"a.jpg": ["cat"]}


def test_a_full_disk_leaves_the_sidecar_whole(tmp_path):
    packet = xmp(f'xmp:Label="{"x" * 2000}"')
    album(tmp_path, "a.jpg", a_xmp=packet)
    result = subprocess.run([sys.executable, "-c", WRITER, tmp_path / "a.jpg", "full"], capture_output=True)
    assert b"a.xmp: cannot be written" in result.stderr.splitlines()[-1]
    assert (tmp_path / "a.xmp").read_text() == packet
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.jpg", "a.xmp"]


def test_a_jpeg_with_a_raw_twin_gets_lightrooms_sidecar_too(tmp_path):
    Image.new("RGB", (8, 8)).save(
        tmp_path / "IMG_1.CR2", "TIFF", tiffinfo={700: xmp(dc_subject=["owl"]).encode()}
    )
    written = write_sidecar(album(tmp_path, "IMG_1.JPG") / "IMG_1.JPG", ["sky"])
    assert [path.name for path in written] == ["IMG_1.JPG.xmp", "IMG_1.xmp"]
    assert [machine_made(path) for path in written] == [{"sky"}, {"sky"}]
    assert exif_fields(written[1])["Subject"] == ["owl", "sky"]


def test_verdicts_become_the_owners_keywords(tmp_path):
    own = xmp(dc_subject=["Rome", "cat"], lr_hierarchicalSubject=["Places|Rome"])
    photo = album(tmp_path, "a.jpg", a_xmp=own) / "a.jpg"
    write_sidecar(photo, ["tiger", "sky", "dog"])
    assert write_verdicts(photo, ["Tiger", "b/w"], ["rome", "dog"]) == [tmp_path / "a.xmp"]
    assert write_verdicts(photo, ["Tiger", "b/w"], ["rome", "dog"]) == []
    assert words(tmp_path) == {"a.jpg": ["Places", "cat", "Tiger", "b/w"]}
    fields = exif_fields(tmp_path / "a.xmp", "-G1")
    assert sorted(fields[LISTS[0]]) == ["Places", "b/w", "cat", "sky", "tiger"]
    write_sidecar(photo, ["dog", "sea"])
    assert machine_made(tmp_path / "a.xmp") == {"sea"}


def test_a_rejected_keyword_inside_the_photo_stays_out_until_it_is_given_again(tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=xmp(dc_subject=["cat"]).encode())
    (sidecar,) = write_verdicts(tmp_path / "a.jpg", [], ["cat"])
    write_sidecar(tmp_path / "a.jpg", ["sky"])
    assert words(tmp_path) == {"a.jpg": []}
    exiftool("-overwrite_original", "-Subject+=cat", sidecar)
    write_sidecar(tmp_path / "a.jpg", ["sea"])
    assert words(tmp_path) == {"a.jpg": ["cat"]}


def test_verdicts_do_not_cost_a_collection_its_folder_names(tmp_path):
    album(tmp_path, "owls/a.jpg", "owls/b.jpg", "owls/c.jpg")
    write_verdicts(tmp_path / "owls/a.jpg", ["night"], [])
    write_verdicts(tmp_path / "owls/b.jpg", ["hawks"], ["owls"])
    assert list(words(tmp_path).values()) == [["owls", "night"], ["hawks"], ["owls"]]


EVERY_LIST = (
    *("Subject", "HierarchicalSubject", "TagsList", "LastKeywordXMP", "LastKeywordIPTC"),
    *("XMP-mediapro:CatalogSets", "XMP-expressionmedia:CatalogSets", "XMP-acdsee:Keywords"),
)


@pytest.mark.parametrize("as_attributes", [[], ["-api", "Compact=Shorthand"]])
def test_a_rejected_word_leaves_every_list_and_its_children_stay(tmp_path, as_attributes):
    photo = album(tmp_path, "a.jpg") / "a.jpg"
    sidecar = tmp_path / "a.jpg.xmp"
    node = '<Category Assigned="1">{}</Category>'.format
    exiftool(
        *as_attributes,
        *(f"-{name}={word}" for name in EVERY_LIST for word in ("Heron", "lake")),
        *("-HierarchicalSubject=heron|chick", "-XMP-mediapro:CatalogSets=birds|heron|chick"),
        "-XMP-pdf:Keywords=heron, lake",
        f"-XMP-acdsee:Categories=<Categories>{node('heron' + node('chick'))}{node('lake')}</Categories>",
        sidecar,
    )
    assert write_verdicts(photo, [], ["heron"]) == [sidecar]
    assert write_verdicts(photo, [], ["heron"]) == []
    fields = exif_fields(sidecar, "-G1", "-a", "-XMP:all")
    assert [name for name, value in fields.items() if "heron" in str(value).lower()] == [
        "XMP-seewhy:Rejected",
        "XMP-seewhy:BeforeRejection",
    ]
    assert sum("lake" in str(value) for value in fields.values()) == len(EVERY_LIST) + 2
    assert fields["XMP-mediapro:CatalogSets"] == ["lake", "birds|chick"]
    assert fields["XMP-acdsee:Categories"] == f"<Categories>{node('chick')}{node('lake')}</Categories>"


@pytest.mark.parametrize("word", ["b|w", "AC/DC", "a|b/cd", "auto|x", "Washington, D.C.", "5 Star", "a; b"])
def test_a_word_reads_back_as_typed_until_it_is_taken_back(tmp_path, word):
    photo = album(tmp_path, "owls/a.jpg", "owls/b.jpg") / "owls/a.jpg"
    (sidecar,) = write_verdicts(photo, [word], [])
    write_verdicts(photo, [word], ["b", "AC"])
    assert words(tmp_path) == {"owls/a.jpg": ["owls", word], "owls/b.jpg": ["owls"]}
    assert exif_fields(sidecar)["Subject"] == word
    write_verdicts(photo, [], [], withdrawn=[word, "b", "AC"])
    assert "<rdf:li" not in sidecar.read_text()


def test_taking_a_verdict_back_leaves_what_the_owner_had(tmp_path):
    photo = album(tmp_path, "a.jpg", a_xmp=xmp(dc_subject=["cat", "dog"])) / "a.jpg"
    write_verdicts(photo, ["cat", "sky"], ["dog"])
    write_verdicts(photo, [], [], withdrawn=["cat", "sky", "dog"], own=["dog"])
    assert words(tmp_path) == {"a.jpg": ["cat", "dog"]}


@pytest.mark.parametrize("source", [{"metadata_csv": "file,tags\na.jpg,cat;dog"}, {"a_txt": "cat, dog"}])
def test_exported_verdicts_count_beside_any_source(tmp_path, source):
    write_verdicts(album(tmp_path, "a.jpg", **source) / "a.jpg", ["sky"], ["dog"])
    assert words(tmp_path) == {"a.jpg": ["cat", "sky"]}


def test_a_name_that_leaves_no_room_for_a_suffix_is_a_bad_file(tmp_path):
    name = "n" * 249 + ".jpg"
    with pytest.raises(BadFile, match="too long"):
        write_sidecar(album(tmp_path, name) / name, ["sky"])


@pytest.mark.parametrize("rejected", [["Places"], ["Rome"], ["Italy", "Rome"], ["Places", "Italy", "Rome"]])
@pytest.mark.parametrize("is_embedded", [False, True])
def test_taking_rejections_back_one_by_one_restores_the_hierarchy(tmp_path, rejected, is_embedded):
    paths = ["Places|Italy|Rome", "Places|Italy", "Places|Peru"]
    packet = xmp(dc_subject=["Rome", "Italy", "Peru"], lr_hierarchicalSubject=paths)
    photo = tmp_path / "a.jpg"
    Image.new("RGB", (8, 8)).save(photo, xmp=packet.encode() if is_embedded else b"")
    if not is_embedded:
        write(tmp_path / "a.jpg.xmp", packet)
    for count in range(1, len(rejected) + 1):
        (sidecar,) = write_verdicts(photo, [], rejected[:count])
    assert write_verdicts(photo, [], rejected) == []
    for count, word in enumerate(rejected, start=1):
        write_verdicts(photo, [], rejected[count:], withdrawn=[word], own=[word])
        assert set(words(tmp_path)["a.jpg"]) == {"Places", "Italy", "Rome", "Peru"} - set(rejected[count:])
    fields = exif_fields(sidecar, "-G1", "-XMP:all")
    assert sorted(fields[LISTS[1]]) == sorted(paths)
    assert sorted(fields[LISTS[2]]) == sorted(path.replace("|", "/") for path in paths)
    assert fields.keys() == {"SourceFile", *LISTS}


@pytest.mark.parametrize("packet", [xmp(dc_subject=["cat"]), xmp('dc:subject="cat"')])
def test_a_list_that_loses_its_last_keyword_is_removed(tmp_path, packet):
    (sidecar,) = write_verdicts(album(tmp_path, "a.jpg", a_xmp=packet) / "a.jpg", [], ["cat"])
    assert exif_fields(sidecar, "-XMP:all").keys() == {"SourceFile", "Rejected"}
