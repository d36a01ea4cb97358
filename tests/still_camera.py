"""Footage of a still view that something crosses now and then, in the ways that cameras encode it."""

import av
from walkers import RED, picture

RATE = 10
X265 = "log-level=none:pools=none:scenecut=0:keyint=20:min-keyint=20"
#: A codec and its options. Each gives a key frame every 2 s.
ENCODINGS = {
    "plain": ("libx264", {"bf": "0"}),
    "B-frames": ("libx264", {"bf": "3", "b_strategy": "0"}),
    "open GOP": ("libx264", {"bf": "3", "b_strategy": "0", "x264-params": "open-gop=1"}),
    "HEVC": ("libx265", {"preset": "ultrafast", "x265-params": X265}),
    "MPEG-4": ("mpeg4", {"qmin": "2", "qmax": "4", "sc_threshold": "1000000"}),
    "intra refresh": ("libx264", {"bf": "0", "x264-params": "intra-refresh=1"}),
}


def scene(seconds, passes=(), has_clock=False):
    """The frames of a wall, which something red crosses in each (start, end) of `passes`."""
    empty = picture([])
    frames = []
    for index in range(seconds * RATE):
        time = index / RATE
        frame = empty
        for start, end in passes:
            if start <= time < end:
                left = -20 + (empty.shape[1] + 10) * (time - start) / (end - start)
                frame = picture([(RED, [left, 60, left + 30, 120])])
        if has_clock:
            frame = frame.copy()
            frame[8:16, 8:16] = 60 * (int(time) % 5)
        frames.append(frame)
    return frames


def encode(target, frames, encoding="plain", format=None, **options):
    codec, usual = ENCODINGS[encoding]
    with av.open(target, "w", format) as video:
        options = {"preset": "veryfast", "g": "20", "sc_threshold": "0", "threads": "1"} | usual | options
        stream = video.add_stream(codec, RATE, options)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            video.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="rgb24")))
        video.mux(stream.encode())
    return target
