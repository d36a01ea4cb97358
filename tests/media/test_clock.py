"""A recording's clock, and that of a live source on made-up arrivals."""

import av
import numpy as np
import pytest
from clips import number_of, numbered, transport_stream, write_seq, write_video

from seewhy.media.live_clock import LiveClock
from seewhy.media.video import read_frames, video_header
from seewhy.runtime.errors import BadFile, SeewhyError

TENTHS = np.arange(40) / 10
WRAP = 2**33 / 90_000


def times(path, **settings):
    return [frame.time for frame in read_frames(path, **settings)]


def stamped(path, stamps):
    path.write_bytes(b"".join(transport_stream([numbered(index) for index in range(len(stamps))], stamps)))
    return path


def without_rate(path):
    """H.264 whose parameters hold no timing. They are x264's, cut off before their usability data."""
    data = write_video(path, 40).read_bytes()
    for unit in {unit for unit in data.split(b"\0\0\0\1") if unit[:1] == b"\x67"}:
        bits = "".join(f"{byte:08b}" for byte in unit)
        at = 32
        for field in "eeeebbeeeebeebbb":  # of the High profile: an Exp-Golomb number, or one bit
            at += 2 * (bits.index("1", at) - at) + 1 if field == "e" else 1
        cut = (bits[:at] + "01").ljust((at + 9) // 8 * 8, "0")
        data = data.replace(unit, int(cut, 2).to_bytes(len(cut) // 8))
    path.write_bytes(data)
    return path


UNBELIEVABLE = {
    "one tick.mp4": lambda path: write_video(path, 40, rate=10_240),
    "one millisecond.mkv": lambda path: write_video(path, 40, times=list(TENTHS / 100)),
    "all the same.ts": lambda path: stamped(path, [5] * 40),
    "bare.h264": without_rate,
    "bare.mjpeg": lambda path: write_video(path, 40, codec="mjpeg"),
    "absurd.h264": lambda path: write_video(path, 40, rate=90_000),
    "no rate.seq": lambda path: write_seq(path, 40, rate=0),
}


@pytest.mark.parametrize("name", UNBELIEVABLE)
def test_a_clock_that_cannot_be_believed_needs_a_rate(tmp_path, name):
    path = UNBELIEVABLE[name](tmp_path / name)
    for read in (video_header, lambda path: next(read_frames(path))):
        with pytest.raises(BadFile, match=f"{name}: .*--rate FPS"):
            read(path)
    assert video_header(path, 10).rate == 10
    assert times(path, rate=10) == pytest.approx(TENTHS)
    assert [(number_of(each.pixels), each.time) for each in read_frames(path, 1, 30, 31, rate=10)] == [
        (30, 3)
    ]


def test_stamps_that_stop_half_way_are_noticed(tmp_path):
    with pytest.raises(BadFile, match="--rate FPS"):
        times(stamped(tmp_path / "a.ts", [*TENTHS, *[4] * 320]))


def test_a_rate_replaces_good_stamps_too_and_must_be_a_rate(tmp_path):
    path = write_video(tmp_path / "time-lapse.mp4", 3)
    assert times(path, rate=0.5) == [0, 2, 4]
    for rate in (0, -1, np.nan, np.inf):
        with pytest.raises(SeewhyError, match="frames a second"):
            times(path, rate=rate)


def changed(base, **stamps):
    return [stamps.get(f"at{index}", base + time) for index, time in enumerate(TENTHS)]


@pytest.mark.parametrize(
    "stamps",
    [
        [*(5000 + TENTHS[:20]), *TENTHS[:20]],
        [*(5000 + TENTHS[:20]), *(5001 + TENTHS[:20])],
        [*TENTHS[:10]] * 4,
        WRAP - 2 + TENTHS,
        changed(100, at17=4000),
        changed(100, at17=0),
        changed(100, at15=4000, at16=4000.1, at17=4000.2),
    ],
    ids=["restart", "a second back", "loop", "wrap", "stray ahead", "stray behind", "three strays"],
)
def test_stamps_that_jump_back_give_one_timeline(tmp_path, stamps):
    path = stamped(tmp_path / "a.ts", stamps)
    assert times(path) == pytest.approx(TENTHS, abs=1e-3)
    assert [(number_of(each.pixels), each.time) for each in read_frames(path, 1, 31, 32)] == [(31, 3.1)]
    assert video_header(path).rate == pytest.approx(10)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_recordings_that_were_joined_are_not_damaged(tmp_path, codec):
    path = write_video(tmp_path / "a.ts", 20, rate=25, codec=codec)
    path.write_bytes(path.read_bytes() * 3)
    assert times(path) == pytest.approx(np.arange(60) / 25)


def test_a_lost_packet_is_still_damage(tmp_path):
    noise = list(np.random.default_rng(0).integers(0, 255, (20, 48, 160, 3), np.uint8))
    data = write_video(path := tmp_path / "a.ts", noise).read_bytes()
    path.write_bytes(data[: 188 * 60] + data[188 * 63 :])
    with pytest.raises(BadFile, match="damaged"):
        times(path)


def test_a_gap_in_a_recording_is_kept_and_does_not_spoil_its_rate(tmp_path):
    truth = [*TENTHS[:20], *(3600 + TENTHS[20:])]
    path = write_video(tmp_path / "a.mp4", 40, times=truth)
    assert (times(path), video_header(path).rate) == (pytest.approx(truth), 10)


@pytest.mark.parametrize(
    ("transfer", "signals"), [(16, [0, 0.38, 0.545, 0.58, 0.75]), (18, [0, 0.38, 0.69, 0.75, 1])]
)
def test_hdr_is_tone_mapped_in_every_view(tmp_path, transfer, signals):
    """The bars are black, grey of 26 nits, a white wall, paper of 203 nits and a lamp of 1,000."""
    bars = np.broadcast_to(np.repeat(signals, 16)[None, :, None] * 65535, (16, 80, 3)).astype(
        np.uint16, order="C"
    )
    with av.open(tmp_path / "a.mkv", "w") as video:
        coder = (stream := video.add_stream("ffv1", 10)).codec_context
        coder.width = 80
        coder.height = 16
        coder.pix_fmt = "yuv420p10le"
        coder.color_trc = transfer
        coder.color_primaries = 9
        video.mux(stream.encode(av.VideoFrame.from_ndarray(bars, format="rgb48le")) + stream.encode())
    [frame] = read_frames(tmp_path / "a.mkv")
    for view in (frame.pixels[8, 8::16, 1], frame.resized(40, 8)[4, 4::8, 0], frame.grey(16)[0]):
        assert view.tolist() == pytest.approx([0, 108, 220, 234, 253], abs=6)


def followed(frames, is_pipe=False, max_lead=0):
    """The time of each (stamp, arrival)."""
    clock = LiveClock(is_pipe)
    clock.restart(10, max_lead)
    return np.array([(clock.advance(*frame), clock.time)[1] for frame in frames])


WALL = np.arange(200) / 10
STALLED = np.where(WALL < 10, WALL, WALL + 5)


@pytest.mark.parametrize("is_pipe", [False, True])
@pytest.mark.parametrize(
    ("stamps", "arrivals", "truth"),
    [
        (np.where(WALL < 10, WALL, WALL + 3600), WALL, WALL),
        (np.where(WALL < 10, WALL + 3600, WALL), WALL, WALL),
        (np.where(WALL == 10, 9999, WALL), WALL, WALL),
        (STALLED, STALLED, STALLED),
        (np.where(WALL < 10, WALL, WALL - 10), STALLED, STALLED),
        (WALL, np.where(WALL < 10, WALL, np.maximum(WALL, 15)), WALL),
        (WALL, STALLED, STALLED),
    ],
    ids=["ahead", "back", "stray", "frames lost", "restart", "held up", "stamps stood still"],
)
def test_live_time_is_true(stamps, arrivals, truth, is_pipe):
    found = followed(zip(stamps, arrivals, strict=True), is_pipe)
    assert (np.diff(found) >= 0).all()
    is_wrong = np.abs(found - truth) > 0.01
    assert not np.delete(is_wrong, range(100, 106)).any()  # while in doubt, frames are not passed on


@pytest.mark.parametrize("stamps", [WALL / 1000, WALL * 0, [None] * 200, WALL / 2])
def test_a_live_source_with_a_useless_clock_gets_ours(stamps):
    assert np.abs(followed(zip(stamps, WALL, strict=True)) - WALL).max() < 1.5


def test_a_recording_in_a_pipe_keeps_its_gap_and_its_own_speed():
    stamps = np.where(WALL < 10, WALL, WALL + 3600)
    assert followed(zip(stamps, WALL / 100, strict=True), is_pipe=True) == pytest.approx(stamps)
    assert followed(zip(WALL, WALL * 3, strict=True), is_pipe=True) == pytest.approx(WALL)


def test_segments_that_come_in_bursts_keep_their_time_over_a_discontinuity():
    stamps = np.where(WALL < 12, WALL + 500, WALL)
    assert followed(zip(stamps, WALL // 4 * 4, strict=True), max_lead=30) == pytest.approx(WALL)


def test_a_thousand_connections_add_no_time():
    clock = LiveClock(is_pipe=False)
    for start in range(0, 5000, 5):
        clock.restart(10, 0)
        for stamp in WALL[:20]:
            clock.advance(stamp, start + max(stamp, 0.5))  # the first frames wait while FFmpeg probes
    assert clock.time == pytest.approx(4995 + 1.9)


def test_a_new_connection_whose_first_frame_has_no_stamp_adds_no_time():
    """FFmpeg gives such a frame when an RTSP stream begins with a keyframe."""
    clock = LiveClock(is_pipe=False)
    for start in 0, 60:
        clock.restart(10, 0)
        for stamp in WALL[:20]:
            clock.advance(stamp or None, start + stamp)
    assert clock.time == pytest.approx(61.9)
    assert clock.allowed_silence == pytest.approx(1.7)
