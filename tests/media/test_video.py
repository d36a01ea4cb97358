import os
import struct

import av
import numpy as np
import pytest
from clips import number_of, numbered, write_seq, write_video

from seewhy.media.frames import Frame
from seewhy.media.recording import recording
from seewhy.media.video import VideoHeader, read_frames, seekable_frames, video_header
from seewhy.runtime.errors import BadFile

KINDS = [
    ("a.mp4", "libx264"),
    ("a.mkv", "libx264"),
    ("a.ts", "libx264"),
    ("a.flv", "libx264"),
    ("a.avi", "libx264"),
    ("a.h264", "libx264"),
    ("b.avi", "mpeg4"),
    ("c.avi", "mjpeg"),
    ("b.ts", "mpeg2video"),
    ("a.webm", "libvpx"),
]


def seen(frames):
    return [(frame.index, number_of(frame.pixels), round(frame.time, 3)) for frame in frames]


def expected(indices, rate):
    return [(index, index, round(index / rate, 3)) for index in indices]


def read_until_error(path):
    frames = []
    with pytest.raises(BadFile) as caught:
        frames.extend(read_frames(path))
    return frames, str(caught.value)


@pytest.mark.parametrize(("name", "codec"), KINDS)
def test_any_stretch_has_the_right_frames_and_times(tmp_path, name, codec):
    path = write_video(tmp_path / name, 60, rate=25, codec=codec)
    assert seen(read_frames(path)) == expected(range(60), 25)
    for start in (1, 11, 12, 13, 35, 59):
        assert seen(read_frames(path, start=start, stop=start + 5)) == expected(range(60)[start:][:5], 25)
    assert seen(read_frames(path, every=7, start=20)) == expected(range(21, 60, 7), 25)
    assert seen(read_frames(path, start=60)) == seen(read_frames(path, start=5, stop=5)) == []


@pytest.mark.parametrize(("name", "count"), [("a.mp4", 30), ("a.mkv", 30), ("a.ts", 30), ("a.h264", None)])
def test_which_videos_can_be_entered_anywhere(tmp_path, name, count):
    assert seekable_frames(write_video(tmp_path / name, 30)) == count


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
def test_a_variable_frame_rate_keeps_its_times(tmp_path, name):
    times = np.cumsum([0] + [0.04, 0.5, 0.01, 1.2, 0.1] * 6).round(3).tolist()
    path = write_video(tmp_path / name, len(times), times=times)
    truth = [(index, index, time) for index, time in enumerate(times)]
    assert seen(read_frames(path)) == truth
    assert seen(read_frames(path, start=26)) == truth[26:]


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_phone_video_is_upright(tmp_path, degrees, mirrored):
    upright = numbered(5)
    stored = np.rot90(upright[:, ::-1] if mirrored else upright, -degrees // 90)
    path = write_video(tmp_path / "a.mov", [stored] * 3, turn=(degrees, mirrored))
    assert video_header(path) == VideoHeader(160, 48, 10, 3)
    for frame in read_frames(path):
        assert np.abs(frame.pixels.astype(int) - upright).mean() < 8


@pytest.mark.parametrize(
    ("name", "codec", "muxer"),
    [("a.mp4", "libx264", {"movflags": "faststart"}), ("a.mkv", "libx264", {}), ("a.avi", "mjpeg", {})],
)
def test_a_video_that_is_cut_off_gives_its_frames_and_is_named(tmp_path, name, codec, muxer):
    path = write_video(tmp_path / name, 200, codec=codec, muxer=muxer)
    os.truncate(path, path.stat().st_size * 2 // 3)
    frames, message = read_until_error(path)
    assert 50 < len(frames) < 150
    assert seen(frames[:-3]) == expected(range(len(frames) - 3), 10)
    assert name in message
    assert "cut off" in message


def test_sound_that_outlasts_the_picture_is_not_a_cut(tmp_path):
    with av.open(str(tmp_path / "a.mkv"), "w") as video:
        picture = video.add_stream("mpeg4", 10)
        sound = video.add_stream("pcm_s16le", 8000, layout="mono")
        picture.codec_context.width = 160
        picture.codec_context.height = 48
        for index in range(5):
            video.mux(picture.encode(av.VideoFrame.from_ndarray(numbered(index), format="rgb24")))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
        silence.sample_rate = 8000
        silence.pts = 0
        video.mux(picture.encode() + sound.encode(silence) + sound.encode())
    assert seen(read_frames(tmp_path / "a.mkv")) == expected(range(5), 10)


def test_files_that_hold_no_video_are_named(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video")
    write_video(tmp_path / "none.avi", 0, codec="mjpeg")
    os.truncate(write_video(tmp_path / "unfinished.mp4", 50), 1500)
    causes = {
        "empty.mp4": "is empty",
        "text.mp4": "is not a video",
        "none.avi": "no frames",
        "unfinished.mp4": "cut off before its index",
        "missing.mp4": "No such file",
    }
    for name, cause in causes.items():
        for read in (video_header, lambda path: list(read_frames(path))):
            with pytest.raises(BadFile, match=f"{name}: .*{cause}"):
                read(tmp_path / name)


def test_huge_frames_are_refused_before_decoding(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W12000 H12000 F25:1 C420\nFRAME\n")
    with pytest.raises(BadFile, match="64 megapixels"):
        video_header(tmp_path / "a.y4m")


def test_an_odd_name_is_only_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = os.fsdecode(b"gate 12:30 \xff \xc3\xa9.mp4")
    assert seen(read_frames(write_video(name, 3))) == expected(range(3), 10)


@pytest.mark.parametrize(
    "settings", [{"kind": 100}, {"kind": 200}, {"kind": 2}, {"padding": 10}, {"version": 5}, {}], ids=str
)
def test_norpix_sequences(tmp_path, settings):
    path = write_seq(tmp_path / "a.seq", 9, **settings)
    assert video_header(path) == VideoHeader(160, 48, 20, 9)
    assert seekable_frames(path) == 9
    assert seen(read_frames(path, every=2, start=3)) == expected([4, 6, 8], 20)
    bottom = next(read_frames(path)).pixels[-1, 0]
    assert bottom == pytest.approx((0, 0, 0) if settings.get("kind") == 100 else (255, 0, 0), abs=3)


def test_a_sequence_keeps_its_own_time_stamps(tmp_path):
    path = write_seq(tmp_path / "a.seq", 3, milliseconds=[9900, 9933, 10500])
    assert [frame.time for frame in read_frames(path)] == [0, 0.033, 0.6]


@pytest.mark.parametrize("kind", [200, 201])
def test_a_sequence_that_is_cut_off(tmp_path, kind):
    path = write_seq(tmp_path / "a.seq", 9, kind)
    os.truncate(path, path.stat().st_size - 100)
    frames, message = read_until_error(path)
    assert seen(frames) == expected(range(8), 20)
    assert "cut off after 8 of 9 frames" in message


@pytest.mark.parametrize(
    ("offset", "value", "cause"),
    [(568, 101, "Norpix format 101"), (548, 2**31, "megapixels"), (564, 7, "damaged header")],
)
def test_a_sequence_with_a_bad_header(tmp_path, offset, value, cause):
    data = bytearray(write_seq(tmp_path / "a.seq", 2, kind=200).read_bytes())
    struct.pack_into("<I", data, offset, value)
    (tmp_path / "a.seq").write_bytes(data)
    assert cause in read_until_error(tmp_path / "a.seq")[1]


def test_a_real_sequence(shared):
    frames = list(read_frames(shared / "formats/seq/peds30.seq"))
    assert [frame.pixels.shape for frame in frames] == [(480, 640, 3)] * 30
    assert frames[1].time == 0.033


@pytest.mark.parametrize("kind", ["yuv420p", "yuv420p10le", "bgr0"])
@pytest.mark.parametrize("degrees", [0, 90])
def test_small_copies_agree_with_the_pixels(tmp_path, kind, degrees):
    with av.open(tmp_path / "a.mkv", "w") as video:
        stream = video.add_stream("ffv1", 10)
        coder = stream.codec_context
        coder.width = 100
        coder.height = 48
        coder.pix_fmt = kind
        stream.set_display_rotation(degrees)
        video.mux(
            stream.encode(av.VideoFrame.from_ndarray(numbered(5, 100), format="rgb24")) + stream.encode()
        )
    [frame] = read_frames(tmp_path / "a.mkv")
    small = frame.resized(20, 12)
    grey = frame.grey(4)
    plain = Frame(0, 0, frame.pixels)
    assert frame.size == plain.size == ((48, 100) if degrees else (100, 48))
    assert np.abs(small.astype(int) - plain.resized(20, 12)).mean() < 8
    assert grey.shape == (frame.size[1] // 4, frame.size[0] // 4)
    assert np.corrcoef(grey.ravel(), plain.grey(4).ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("aspect", "shown"), [(2, (48, 320)), (0.5, (96, 160)), (1, (48, 160)), (99, (48, 160))]
)
def test_a_squeezed_picture_is_shown_in_its_true_shape(tmp_path, aspect, shown):
    with recording(tmp_path / "a.mp4", 10, aspect) as add:
        add(numbered(5), 0)
    [frame] = read_frames(tmp_path / "a.mp4")
    assert (frame.pixels.shape[:2], frame.shown.shape[:2], number_of(frame.shown)) == ((48, 160), shown, 5)
    assert np.divide(shown[::-1], frame.stretch).tolist() == [160, 48]


def test_a_title_that_is_not_utf8(tmp_path):
    with av.open(tmp_path / "a.avi", "w") as video:
        video.metadata["title"] = "cafe"
        stream = video.add_stream("mpeg4", 10)
        stream.codec_context.width = 160
        stream.codec_context.height = 48
        video.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(0), format="rgb24")) + stream.encode())
    (tmp_path / "a.avi").write_bytes((tmp_path / "a.avi").read_bytes().replace(b"cafe", b"caf\xe9"))
    assert seen(read_frames(tmp_path / "a.avi")) == expected([0], 10)
