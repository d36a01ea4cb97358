"""Small generated videos. Each frame shows its own index, so a test can tell which frame it was given."""

import io
import struct
from fractions import Fraction
from itertools import pairwise

import av
import numpy as np
from PIL import Image

BITS = 10


def numbered(index, width=160, height=48):
    """Black and white bars that spell `index`, over a red strip that marks the bottom."""
    bars = np.repeat([255 * (index >> bit & 1) for bit in range(BITS)], width // BITS)
    pixels = np.broadcast_to(bars[None, :, None], (height, width, 3)).astype(np.uint8)
    pixels[-height // 3 :] = (255, 0, 0)
    return pixels


def number_of(pixels):
    step = pixels.shape[1] // BITS
    return sum(int(value > 127) << bit for bit, value in enumerate(pixels[4, step // 2 :: step, 1]))


def write_video(
    target, frames, rate=10, codec="libx264", times=None, format=None, muxer=None, turn=None, metadata=None
):
    """`frames` is a count or a list of pictures; `turn` is a display rotation: (degrees, mirrored)."""
    pictures = [numbered(index) for index in range(frames)] if isinstance(frames, int) else frames
    if metadata and target.suffix.lower() == ".mov":
        muxer = {"movflags": "use_metadata_tags"}  # or Apple's keys are left out
    with av.open(target if hasattr(target, "write") else f"file:{target}", "w", format, muxer or {}) as video:
        video.metadata.update(metadata or {})
        options = {"g": "12", "bf": "2", "sc_threshold": "0"} if codec in ("libx264", "mpeg4") else {}
        stream = video.add_stream(codec, rate, options)
        coder = stream.codec_context
        coder.height, coder.width = pictures[0].shape[:2] if pictures else (48, 160)
        coder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if times:
            stream.codec_context.time_base = Fraction(1, 1000)
        if turn:
            stream.set_display_rotation(turn[0], hflip=turn[1])
        video.start_encoding()
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            if times:
                frame.pts = round(times[index] * 1000)
                frame.time_base = Fraction(1, 1000)
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return target


def write_video_with_sound(path, count, codec, sound_codec, beep=0.0):
    """Numbered frames, 10 a second, with a tone that begins at `beep` seconds."""
    seconds = np.arange(count * 4800) / 48_000
    tone = (0.5 * np.sin(2 * np.pi * 440 * seconds) * (seconds >= beep)).astype(np.float32)
    with av.open(path, "w", "mpegts" if path.suffix == ".MTS" else None) as video:
        stream = video.add_stream(codec, 10, {"g": "12", "x265-params": "log-level=none"})
        coder = stream.codec_context
        coder.height = 48
        coder.width = 160
        coder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        track = video.add_stream(sound_codec, 48_000, layout="mono")
        for index, samples in enumerate(np.split(tone, count)):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(numbered(index), format="rgb24")))
            sound = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
            sound.sample_rate = 48_000
            sound.pts = index * 4800
            video.mux(track.encode(sound))
        video.mux(stream.encode())
        video.mux(track.encode())
    return path


def transport_stream(pictures, stamps):
    """MPEG-TS in pieces, one for each picture, with any stamps at all: they are written in afterwards."""
    buffer = io.BytesIO()
    with av.open(buffer, "w", "mpegts", {"omit_video_pes_length": "0"}) as video:
        stream = video.add_stream("libx264", 10, {"g": "5", "preset": "ultrafast", "tune": "zerolatency"})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        for picture in pictures:
            video.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24"))
            )
        video.mux(stream.encode())
    data = bytearray(buffer.getvalue())
    starts = []
    for packet in range(0, len(data), 188):
        if data[packet + 1 : packet + 3] == b"\x41\x00":  # the first packet of a picture
            at = data.index(b"\0\0\1\xe0", packet) + 9
            ticks = round(stamps[len(starts)] * 90_000) % 2**33
            parts = 0x21 | ticks >> 30 << 1, (ticks >> 15 & 0x7FFF) << 1 | 1, (ticks & 0x7FFF) << 1 | 1
            data[at : at + 5] = struct.pack(">BHH", *parts)
            starts.append(packet)
    return [bytes(data[start:end]) for start, end in pairwise([0, *starts[1:], len(data)])]


def write_seq(path, count, kind=201, padding=2, version=3, milliseconds=None, rate=20):
    """A Norpix sequence. Kinds: 100 grey, 200 BGR, 201 JPEG, 2 PNG."""
    records = []
    for index in range(count):
        pixels = numbered(index)
        if kind in (100, 200):
            picture = (pixels[..., 1] if kind == 100 else pixels[..., ::-1]).tobytes()
        else:
            buffer = io.BytesIO()
            Image.fromarray(pixels).save(buffer, "JPEG" if kind == 201 else "PNG")
            picture = struct.pack("<I", buffer.tell() + 4) + buffer.getvalue()
        stamp = divmod(milliseconds[index], 1000) if milliseconds else (0, 0)
        records.append(picture + struct.pack("<IH", *stamp) + bytes(padding))
    bits = 8 if kind == 100 else 24
    size = 160 * 48 * bits // 8
    header = struct.pack("<I24sII512x", 0xFEED, "Norpix seq".encode("utf-16-le"), version, 1024)
    header += struct.pack("<9Id", 160, 48, bits, 8, size, kind, count, 0, size + 6 + padding, rate)
    path.write_bytes(header.ljust(8192 if version >= 5 else 1024, b"\0") + b"".join(records))
    return path
