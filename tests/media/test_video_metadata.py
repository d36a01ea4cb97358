import av
import pytest
from albums import exiftool
from clips import numbered, transport_stream, write_video

from seewhy.media.video_metadata import VideoMetadata, read_video_metadata

APPLE = "com.apple.quicktime."


@pytest.mark.parametrize(
    ("name", "fields", "taken"),
    [
        ("a.mov", {f"{APPLE}creationdate": "2024-05-01T08:00:00+0900"}, "2024-05-01 08:00:00"),
        ("a.mp4", {"date": "2024-05-01T08:00:00+09:00"}, "2024-05-01 08:00:00"),
        ("a.mp4", {"date": "2024"}, "2024-05-01 01:00:00"),
        ("a.mkv", {}, "2024-05-01 01:00:00"),
        ("a.mp4", {"creation_time": "1970-01-01T00:00:05Z"}, None),
    ],
)
def test_the_date_is_by_the_clock_of_the_place_or_else_by_ours(
    tmp_path, set_machine_zone, name, fields, taken
):
    set_machine_zone("Europe/Berlin")
    path = write_video(tmp_path / name, 3, metadata={"creation_time": "2024-04-30T23:00:00Z", **fields})
    assert read_video_metadata(path).taken == taken


def test_a_camcorder_writes_its_clock_into_the_first_frame(tmp_path):
    plain = tmp_path / "plain.ts"
    plain.write_bytes(b"".join(transport_stream([numbered(0)] * 5, [1, 1.1, 1.2, 1.3, 1.4])))
    entries = "03 13 01020304  18 02201904  19 2400000301"  # with H.264's 3 after two zeros
    payload = bytes.fromhex("17ee8c60f84d11d98cd60800200c9a66") + b"MDPM" + bytes.fromhex(entries)
    with av.open(plain) as source, av.open(tmp_path / "00000.MTS", "w", "mpegts") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                picture = bytes(packet)[6:]  # after its delimiter
                marked = av.Packet(b"\0\0\0\1\6\5\x24" + payload + b"\x80" + picture)
                marked.pts = marked.dts = packet.pts
                marked.time_base = packet.time_base
                marked.stream = stream
                target.mux(marked)
    assert read_video_metadata(tmp_path / "00000.MTS").taken == "2019-04-24 00:00:01"
    assert read_video_metadata(plain).taken is None


def test_an_iphone_names_itself_its_place_and_its_live_photo(tmp_path):
    fields = {
        "make": "Apple",
        "model": "iPhone 6",
        "location.ISO6709": "+38.7-009.1/",
        "content.identifier": "A1",
    }
    path = write_video(tmp_path / "a.mov", 20, metadata={APPLE + key: text for key, text in fields.items()})
    assert read_video_metadata(path) == VideoMetadata(2, None, (), "", *fields.values())


def test_keywords_are_read_from_each_place_where_programs_write_them(tmp_path):
    path = write_video(tmp_path / "a.mov", 3)
    windows = "-Microsoft:Category=Zoë", "-Microsoft:Category=boat"
    exiftool("-Keys:Keywords=sea,sand", "-ItemList:Keyword=sun", *windows, "-XMP:Subject=wind", path)
    metadata = read_video_metadata(path)
    assert metadata.keywords == ("sea,sand", "sun", "Zoë", "boat")
    assert "wind" in metadata.xmp


def test_a_file_that_is_no_video_has_no_metadata(tmp_path):
    (tmp_path / "text.mp4").write_text("no video")
    for name in ("text.mp4", "absent.mp4"):
        assert read_video_metadata(tmp_path / name) == VideoMetadata()
