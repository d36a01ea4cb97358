import io

import av
import numpy as np
import pytest
from clips import number_of, numbered, transport_stream, write_video, write_video_with_sound

from seewhy.media.clips import excerpt
from seewhy.media.sampling import frame_at
from seewhy.media.scenes import scene_frames


def played(clip):
    """The codecs of a clip, the numbers that its frames show, and its sound."""
    with av.open(io.BytesIO(clip)) as container:
        codecs = [stream.codec_context.name for stream in container.streams]
        frames = list(container.decode())
    numbers = [
        number_of(each.to_ndarray(format="rgb24")) for each in frames if isinstance(each, av.VideoFrame)
    ]
    sound = [each.to_ndarray()[0] for each in frames if isinstance(each, av.AudioFrame)]
    return codecs, numbers, np.concatenate(sound) if sound else None


@pytest.mark.parametrize(
    ("name", "codec", "sound_codec"),
    [("a.mov", "libx265", "aac"), ("a.avi", "mjpeg", "pcm_s16le"), ("a.MTS", "libx264", "ac3")],
)
def test_an_excerpt_begins_at_its_moment_and_keeps_the_sound(tmp_path, name, codec, sound_codec):
    path = write_video_with_sound(tmp_path / name, 100, codec, sound_codec, beep=7.5)
    codecs, numbers, sound = played(excerpt(path, 7, 2))
    assert (codecs, numbers) == (["h264", "aac"], list(range(70, 90)))
    assert np.argmax(np.abs(sound) > 0.1) / 48_000 == pytest.approx(0.5, abs=0.06)


def test_an_excerpt_of_a_silent_video_ends_with_it(tmp_path):
    path = write_video(tmp_path / "a.mp4", 30)
    assert played(excerpt(path, 2.5, 8)) == (["h264"], [25, 26, 27, 28, 29], None)
    assert played(excerpt(path, 60, 8))[1] == [29]


def grey(level):
    return np.full((16, 16, 3), level, np.uint8)


@pytest.mark.parametrize("codec", ["libx264", "mjpeg"])  # with few key frames, and with no others
def test_a_short_scene_of_a_long_video_is_seen(tmp_path, codec):
    pictures = [grey(200 if number in (203, 204, 205) else 50) for number in range(1200)]
    path = write_video(tmp_path / "long.mkv", pictures, rate=2, codec=codec)
    assert [frame.time for frame in scene_frames(path) if frame.pixels.mean() > 150] == [102]


def test_the_scenes_of_joined_camcorder_files_are_seen_and_found_again(tmp_path):
    stamps = [1 + number / 10 for number in range(30)]
    pictures = [numbered(0)] * 30 + [numbered(1023)] * 30
    path = tmp_path / "joined.mts"
    path.write_bytes(b"".join(transport_stream(pictures, stamps + stamps)))
    first, second = scene_frames(path)
    assert (first.time, 3 <= second.time < 4) == (0, True)
    assert number_of(frame_at(path, second.time).pixels) == 1023
