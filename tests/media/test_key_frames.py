"""Skimming gives the frames that decoding does, but for repeats where nothing moved."""

import os
import random
import threading
from dataclasses import replace

import av
import numpy as np
import pytest
from still_camera import ENCODINGS, RATE, encode, scene

from seewhy.media.connection import Connection
from seewhy.media.key_frames import Skimming
from seewhy.media.live import LiveVideo
from seewhy.media.sources import live_source
from seewhy.media.video import read_frames
from seewhy.people.background.cells import cell_contrasts, changed_cells
from seewhy.people.footage.stillness import Stillness
from seewhy.runtime.errors import BadFile
from seewhy.runtime.threads import using_threads


@pytest.fixture(autouse=True)
def one_thread():
    """More threads hold frames back in the codec, so that skimming may begin a key frame later."""
    with using_threads(1):
        yield


def skimmed(path, longest_gap=2.1, following=None, start=0):
    return list(read_frames(path, start=start, skimming=Skimming(Stillness(longest_gap), following)))


def repeated_times(frames, plain):
    """The times of the repeats. All else must be as in the `plain` frames."""
    plain = list(plain)
    assert [(each.index, each.time) for each in frames] == [(each.index, each.time) for each in plain]
    for frame, twin in zip(frames, plain, strict=True):
        assert frame.is_repeat or np.array_equal(frame.grey(), twin.grey())
    return [frame.time for frame in frames if frame.is_repeat]


def skimmed_seconds(frames, plain):
    """The seconds in the middle of which a frame is a repeat."""
    return {int(time) for time in repeated_times(frames, plain) if time % 1 == 0.5}


@pytest.mark.parametrize("seed", range(5))
def test_no_frame_with_a_passer_is_skimmed(tmp_path, seed):
    chance = random.Random(seed)
    encoding = list(ENCODINGS)[seed % 5]
    start = chance.uniform(6, 8)
    end = start + chance.choice([0.3, 0.6, 1, 3])
    suffix = chance.choice([".mp4", ".mkv", ".ts"])
    path = encode(tmp_path / f"a{suffix}", scene(22, [(start, end)]), encoding)

    with using_threads(chance.choice([1, 2])):
        repeats = repeated_times(skimmed(path), read_frames(path))

    assert not [time for time in repeats if start <= time < end]
    assert {19.0, 19.5} <= set(repeats)


def test_a_passer_between_two_key_frames_is_found_by_a_probe(tmp_path):
    path = encode(tmp_path / "a.mp4", scene(14, [(6.5, 7.5)]))
    seconds = skimmed_seconds(skimmed(path), read_frames(path))
    assert seconds == {2, 3, 4, 5, 8, 9, 10, 11}


@pytest.mark.parametrize(
    ("encoding", "options", "suffix"),
    [
        ("intra refresh", {}, ".mp4"),
        ("plain", {"g": "30"}, ".mp4"),
        ("plain", {"g": "1"}, ".mp4"),
        ("plain", {"x264-params": "interlaced=1"}, ".mp4"),
        ("B-frames", {}, ".avi"),
        ("B-frames", {}, ".h264"),
    ],
)
def test_what_cannot_be_skimmed_safely_is_decoded(tmp_path, encoding, options, suffix):
    path = encode(tmp_path / f"a{suffix}", scene(10), encoding, **options)
    assert repeated_times(skimmed(path), read_frames(path)) == []


def test_of_irregular_key_frames_only_the_close_ones_are_skimmed(tmp_path):
    path = tmp_path / "a.mp4"
    with av.open(path, "w") as video:
        stream = video.add_stream(
            "libx264", RATE, {"g": "999", "bf": "0", "forced-idr": "1"}, width=320, height=160
        )
        for index, pixels in enumerate(scene(13)):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            if index in (10, 20, 70, 90, 100, 120):
                frame.pict_type = av.video.frame.PictureType.I
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    seconds = skimmed_seconds(skimmed(path), read_frames(path))
    assert seconds == {1, 7, 8, 9, 10, 11}


def test_a_burnt_in_clock_is_learned_and_hides_no_passer(tmp_path):
    path = encode(tmp_path / "a.mp4", scene(26, [(20.5, 21.5)], has_clock=True))
    seconds = skimmed_seconds(skimmed(path), read_frames(path))
    assert {16, 17, 18, 19} <= seconds
    assert not seconds & {20, 21}


def test_one_large_packet_does_not_draw_the_probe_away_from_a_passer(tmp_path):
    frames = scene(8, [(4.3, 4.7)])
    frames[50] = frames[50] + np.random.default_rng(0).integers(20, size=(160, 320, 1), dtype=np.uint8)
    path = encode(tmp_path / "a.mp4", frames, crf="18")
    with av.open(path) as video:
        assert np.argmax([packet.size for packet in video.demux()][41:51]) == 9
    assert skimmed_seconds(skimmed(path), read_frames(path)) == {2, 3}


def test_the_end_of_a_file_is_skimmed_only_if_the_next_begins_alike(tmp_path):
    path = encode(tmp_path / "a.mp4", scene(6))
    other = encode(tmp_path / "b.mp4", scene(1, [(-1, 2)]))
    for following, is_skimmed in (path, True), (other, False), (tmp_path / "gone.mp4", False), (None, False):
        repeats = repeated_times(skimmed(path, following=following), read_frames(path))
        assert (5.0 in repeats) == is_skimmed


def test_the_next_file_begins_with_the_key_frame_that_was_decoded_ahead(tmp_path):
    squeezed = {"x264-params": "sar=2/1"}
    first = encode(tmp_path / "a.mp4", scene(6), **squeezed)
    second = encode(tmp_path / "b.mp4", scene(6, [(2.5, 3.5)]), **squeezed)
    skimming = Skimming(Stillness(2.1), second)
    list(read_frames(first, skimming=skimming))
    assert skimming.ahead is not None
    skimming.following = None

    frames = list(read_frames(second, skimming=skimming))

    assert skimmed_seconds(frames, read_frames(second)) == {0, 1}
    assert {frame.pixel_aspect for frame in [*frames, *read_frames(second)]} == {2}


def test_skimming_goes_on_after_a_seek(tmp_path):
    path = encode(tmp_path / "a.mp4", scene(16, [(12.5, 13.5)]), "open GOP")
    repeats = repeated_times(skimmed(path, start=45), read_frames(path, start=45))
    assert 11.0 in repeats
    assert 13.0 not in repeats


@pytest.mark.parametrize("seconds", [6, 10])
def test_damage_between_two_key_frames_is_named(tmp_path, seconds):
    path = encode(tmp_path / "a.mp4", scene(seconds))
    skimming = Skimming(Stillness(2.1), following=path)
    with av.open(path) as video:
        packet = list(video.demux())[55]
    data = bytearray(path.read_bytes())
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)

    times = []
    with pytest.raises(BadFile, match="is damaged"):
        times.extend(frame.time for frame in read_frames(path, skimming=skimming))
    assert len(times) == seconds * RATE - 1
    assert 5.5 not in times


def piped(path):
    """A file as a live source."""
    if not hasattr(os, "mkfifo"):
        pytest.skip("needs a named pipe")
    pipe = path.with_name("pipe")
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    return LiveVideo(live_source(str(pipe)), patience=0)


@pytest.mark.parametrize("needs_every_frame", [False, True])
def test_a_live_source_holds_its_packets_and_loses_no_frame(tmp_path, needs_every_frame):
    path = encode(tmp_path / "a.ts", scene(14, [(6.5, 7.5)]))
    video = piped(path)
    video.needs_every_frame = needs_every_frame
    frames = list(video.frames_and_outages(judge=Stillness(2.1)))
    seconds = skimmed_seconds(frames, read_frames(path))
    assert seconds == (set() if needs_every_frame else {2, 3, 4, 5, 8, 9, 10, 11})


def test_frames_that_come_while_the_held_ones_are_decoded_are_not_dropped(tmp_path, monkeypatch):
    arrivals = Connection.arrivals
    monkeypatch.setattr(
        Connection, "arrivals", lambda self: (replace(each, at=each.at - 60) for each in arrivals(self))
    )
    frames = []
    monkeypatch.setattr(Connection, "is_late", lambda *_: 65 < len(frames) < 90)
    video = piped(encode(tmp_path / "a.ts", scene(10, [(6.5, 9)])))
    for frame in video.frames_and_outages(judge=Stillness(2.1)):
        frames.append(frame)
    assert len(frames) == 10 * RATE
    assert frames[85].delay > 60


PARKED = [100, 100, 160, 140]


def stillness_beside_a_parked_car():
    stillness = Stillness(2.1)
    for time in range(3):
        stillness.notice(time, np.array([PARKED]), (320, 240))
        stillness.take_key(np.zeros((3, 8, 8), np.uint8))
    return stillness


def test_something_that_passes_a_parked_car_quickly_ends_the_skimming():
    stillness = stillness_beside_a_parked_car()
    for time, boxes in (3, [[0, 0, 9, 9]]), (4, [[300, 0, 309, 9]]), (5, []):
        stillness.notice(time, np.array([PARKED, *boxes]), (320, 240))
    assert stillness.longest_gap == 1


def test_a_parked_car_that_leaves_quickly_does_not():
    stillness = stillness_beside_a_parked_car()
    for time, boxes in (3, [[150, 100, 210, 140]]), (4, [[260, 100, 320, 140]]), (5, []):
        stillness.notice(time, np.reshape(boxes, (-1, 4)), (320, 240))
    assert stillness.longest_gap == 2.1


def test_something_that_passes_quickly_ends_the_skimming():
    stillness = Stillness(2.1)
    nothing = np.empty((0, 4))
    for time, boxes in (0, [[0, 0, 9, 9]]), (0.2, [[1, 0, 9, 9]]), (1, nothing):
        stillness.notice(time, np.array(boxes), (320, 240))
    assert stillness.longest_gap == 2.1  # it only flickered
    for time, boxes in (2, [[0, 0, 9, 9]]), (2.4, nothing), (3, [[300, 0, 309, 9]]), (4, nothing):
        stillness.notice(time, np.array(boxes), (320, 240))
    assert stillness.longest_gap == 1


def test_skimming_waits_for_a_key_frame_before_which_nothing_came():
    stillness = Stillness(2.1)
    key = np.zeros((3, 8, 8), np.uint8)
    calm = []
    for time, boxes in enumerate([[], [], [[0, 0, 9, 9]], [[0, 0, 9, 9]]]):
        stillness.notice(time, np.reshape(boxes, (-1, 4)), (320, 240))
        stillness.take_key(key)
        calm.append(stillness.is_calm)
    assert calm == [False, True, False, True]


def test_cells_agree_with_their_plain_twins():
    chance = np.random.default_rng(0)
    mask = chance.random((18, 23)) < 0.15
    counts = [[mask[y : y + 4, x : x + 4].sum() for x in range(0, 23, 4)] for y in range(0, 18, 4)]
    assert np.array_equal(changed_cells(mask), np.array(counts) > 2)
    planes = chance.integers(256, size=(3, 8, 12), dtype=np.uint8)
    assert np.array_equal(cell_contrasts(planes), np.ptp(planes.reshape(3, 2, 4, 3, 4), axis=(2, 4)))
