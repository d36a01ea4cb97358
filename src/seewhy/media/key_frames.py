"""Skimming a still view: decoding only its key frames, and going back when something has come.

The packets from one key frame to the next are held. If the two key frames are alike, each frame between them
is given as a `Repeat` of the first. Otherwise the held packets are decoded after all, so none is lost.

Something quick could pass between two key frames. So one large packet of each second is *probed*: it
is decoded alone, without the frames that it refers to. That gives flat grey, but for what the encoder had to
add to its prediction, which is the outline of whatever moved.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from statistics import median
from typing import NamedTuple, Protocol

import av
import numpy as np
from av.video.frame import PictureType

from seewhy.media.decoding import Decoder, Repeat
from seewhy.media.skimming import opened
from seewhy.runtime.errors import BadFile

#: A key frame that is like the last is a repeat too, until the picture is this many seconds old.
_REPEAT_SECONDS = 5
#: One packet is probed in each so many seconds.
_PROBE_SECONDS = 1
#: Whatever passes within this many seconds of a key frame is likely to be in it too.
_NEAR_KEY_SECONDS = 1 / 3
#: So a packet there is worth this share of another as a probe.
_NEAR_KEY_WORTH = 1 / 4
#: Whatever passes makes a run of large packets, which is told by this many on either side of each.
_NEIGHBOURS = 2
#: A packet counts as at most this many times as large as those.
_LONE_FACTOR = 4


class StillnessJudge(Protocol):
    """Says whether a camera's view is still. Its pictures are those of `Decoder.small_yuv`."""

    @property
    def longest_gap(self) -> float:
        """The most seconds between two key frames for which skimming is allowed."""

    @property
    def is_calm(self) -> bool:
        """Whether skimming is worth a try from the latest key frame on."""

    def take_key(self, picture: np.ndarray) -> None:
        """Take note of the next key frame."""

    def is_like_key(self, picture: np.ndarray) -> bool:
        """Whether a picture shows nothing that the latest key frame does not."""

    def shows_movement(self, probe: np.ndarray) -> bool:
        """Whether anything moves in a probe from after the latest key frame."""

    def note_try(self, has_paid: bool) -> None:
        """Take note that the frames up to a key frame were skimmed, or had to be decoded after all."""


class _FirstKey(NamedTuple):
    """The key frame with which a file begins."""

    packet: bytes
    frame: av.VideoFrame
    pixel_aspect: float


@dataclass
class Skimming:
    """How one camera's files are skimmed, one after another."""

    judge: StillnessJudge
    following: Path | None = None  #: the file that goes on where this one ends, and so has its next key frame
    ahead: _FirstKey | None = (
        None  #: that key frame, if it has been decoded and the view was still until then
    )


class SkimmingDecoder:
    """Gives the frames that a `Decoder` would, in the same order, with repeats wherever the view is still.

    A key frame's *head* is its packet, and those after it that are shown before it, as in an open GOP.
    """

    def __init__(self, decoder: Decoder, judge: StillnessJudge) -> None:
        #: Whether skimming may begin.
        self.is_allowed = True
        self._decoder = decoder
        self._judge = judge
        self._head: list[av.Packet] = []  # of a key frame, until a later frame's packet has come
        self._still: av.VideoFrame | None = None  # while packets are held, the key frame before them
        self._shown: av.VideoFrame | None = None  # that or an earlier one like it, which the repeats show
        self._still_head: list[av.Packet] = []
        self._held: list[av.Packet] = []
        self._probed = 0  # how many of them a probe has answered for
        self._latest: av.VideoFrame | None = None  # the last frame that the decoder gave
        self._given_until: int | None = None  # after going back, the stamp up to which frames were given

    @property
    def held_count(self) -> int:
        """How many of the latest packets are held: their frames have been neither decoded nor repeated."""
        return len(self._held)

    def decode_file(
        self, packets: Iterable[av.Packet], skimming: Skimming
    ) -> Iterator[av.VideoFrame | Repeat]:
        """Yield the frames of a file's packets. The last ones are skimmed only if another file follows."""
        ahead = skimming.ahead
        skimming.ahead = None
        for packet in packets:
            if ahead is not None and (packet.pts, bytes(packet)) == (ahead.frame.pts, ahead.packet):
                self._decoder.pixel_aspect = ahead.pixel_aspect
                self._take_key(ahead.frame, self._decoder.small_yuv(ahead.frame), [packet])
                yield ahead.frame
            else:
                yield from self.decode(packet)
            ahead = None

        if (
            self._held
            and not self._head
            and skimming.following
            and self._decoder.decode_keys(self._held) == []
        ):
            key = _first_key(skimming.following)
            if key is not None and self._unchanged_picture(key.frame) is not None:
                skimming.ahead = key
                yield from self._repeats(self._held)
                self._hold_from(None, [])
        yield from self.finish()

    def decode(self, packet: av.Packet) -> Iterator[av.VideoFrame | Repeat]:
        """Yield the frames that the next packet settles."""
        if self._head and (packet.is_keyframe or not _is_shown_before(packet, self._head[0])):
            head = self._head
            self._head = []
            if self._still is not None:
                yield from self._settle(head)
            elif not packet.is_keyframe and self._can_begin_at(head[0]):
                yield from self._begin(head)
        if packet.is_keyframe or self._head:
            self._head.append(packet)

        if self._still is None:
            yield from self._decoded(packet)
            return
        self._held.append(packet)
        if not self._may_hold(packet):
            self._judge.note_try(has_paid=False)
            yield from self.go_back()

    def go_back(self) -> Iterator[av.VideoFrame]:
        """Stop skimming, and yield what the held packets decode to."""
        if self._still is None:
            return
        packets = self._still_head + self._held
        self._given_until = self._still.pts
        self._hold_from(None, [])
        for packet in packets:
            yield from self._decoded(packet)

    def finish(self) -> Iterator[av.VideoFrame]:
        """Yield all the frames that are still held, here or in the codec."""
        yield from self.go_back()
        yield from self._decoded(None)

    def _can_begin_at(self, key: av.Packet) -> bool:
        """Whether to skim from a key frame on. With intra refresh, the codec cannot start again from one."""
        if not (self.is_allowed and self._judge.is_calm):
            return False
        if key.pts is None or not self._decoder.has_ordered_stamps:
            return False
        if self._latest is None:  # there is nothing to forget
            return True
        return _is_whole(
            self._latest if self._latest.pts == key.pts else _only(self._decoder.decode_alone(key))
        )

    def _begin(self, head: list[av.Packet]) -> Iterator[av.VideoFrame]:
        """Yield the frames up to a key frame that the codec has been given, and hold the packets after it."""
        yield from self._decoded(None)
        self._decoder.reset()
        latest = self._latest
        if latest is not None and latest.pts == head[0].pts:
            if _is_whole(latest):
                self._hold_from(latest, head)
                return
            self._given_until = latest.pts
        for packet in head:
            yield from self._decoded(packet)

    def _settle(self, head: list[av.Packet]) -> Iterator[av.VideoFrame | Repeat]:
        """Yield the held frames, which end with the `head` of a key frame: as repeats, or decoded."""
        between = [packet for packet in self._held if packet is not head[0]]
        key = None
        if all(_is_shown_before(packet, head[0]) for packet in between):
            key = _only(self._decoder.decode_keys(self._held))
        picture = self._unchanged_picture(key)
        if key is None or picture is None:
            yield from self.go_back()
            return
        yield from self._repeats(between)
        shown = self._shown
        self._take_key(key, picture, head)
        if shown is not None and self._seconds_after(shown, key) < _REPEAT_SECONDS:
            self._shown = shown
            yield from self._repeats(head[:1])
        else:
            yield key

    def _take_key(self, key: av.VideoFrame, picture: np.ndarray, head: list[av.Packet]) -> None:
        """Go on skimming from a key frame that is like the last."""
        self._hold_from(key, head)
        self._latest = key
        self._judge.take_key(picture)

    def _unchanged_picture(self, key: av.VideoFrame | None) -> np.ndarray | None:
        """The small picture of the next key frame, if nothing has moved since the last."""
        assert self._still is not None
        picture = None
        if (
            key is not None
            and _is_whole(key)
            and (key.width, key.height) == (self._still.width, self._still.height)
        ):
            picture = self._decoder.small_yuv(key)
        is_still = picture is not None and self._judge.is_like_key(picture) and self._passes_probe()
        self._judge.note_try(has_paid=is_still)
        return picture if is_still else None

    def _may_hold(self, packet: av.Packet) -> bool:
        """Whether the latest packet is sound and soon enough, and no probe that is due shows movement."""
        if packet.is_corrupt or packet.is_discard:
            return False
        if not 0 < self._seconds_after(self._still_head[0], packet) <= self._judge.longest_gap:
            return False
        is_probe_due = self._seconds_after(self._held[self._probed], packet) >= _PROBE_SECONDS
        return self._passes_probe(len(self._held) - 1) if is_probe_due else True

    def _passes_probe(self, stop: int | None = None) -> bool:
        """Whether nothing moves in a probe of the held packets that no probe has answered for.

        They reach to the index `stop`, or else to the next key frame.
        """
        packets = self._held[self._probed : stop]
        self._probed += len(packets)
        predicted = list(takewhile(lambda packet: not packet.is_keyframe, packets))  # a head needs its key
        if not predicted:
            return True
        keys = [self._still_head[0]] if stop is not None else [self._still_head[0], packets[-1]]
        from_keys = [min(abs(self._seconds_after(key, packet)) for key in keys) for packet in predicted]
        probe = _only(self._decoder.decode_alone(_most_telling(predicted, from_keys)))
        return probe is not None and not self._judge.shows_movement(self._decoder.small_yuv(probe))

    def _seconds_after(self, earlier: av.Packet | av.VideoFrame, later: av.Packet | av.VideoFrame) -> float:
        if earlier.pts is None or later.pts is None:
            return math.inf
        return self._decoder.seconds(later.pts - earlier.pts)

    def _hold_from(self, key: av.VideoFrame | None, head: list[av.Packet]) -> None:
        self._still = key
        self._shown = key
        self._still_head = head
        self._held = []
        self._probed = 0

    def _repeats(self, packets: list[av.Packet]) -> list[Repeat]:
        assert self._shown is not None
        stamps = sorted(packet.pts for packet in packets if packet.pts is not None)
        return [Repeat(self._shown, pts) for pts in stamps]

    def _decoded(self, packet: av.Packet | None) -> Generator[av.VideoFrame, None, None]:
        """Decode a packet, or for None what the codec holds. No frame is given a second time."""
        for frame in self._decoder.decode(packet):
            given_until = self._given_until
            if given_until is not None and frame.pts is not None and frame.pts < given_until:
                continue
            self._given_until = None
            if frame.pts is not None and frame.pts == given_until:
                continue
            follows_key = self._latest is not None and self._latest.key_frame  # as all do in Motion JPEG
            self._latest = frame
            if frame.key_frame and not follows_key:
                self._judge.take_key(self._decoder.small_yuv(frame))
            yield frame


def _most_telling(packets: list[av.Packet], seconds_from_keys: list[float]) -> av.Packet:
    """The packet that is likeliest to show a passer whom no key frame shows.

    It is large, and so are its neighbours. A large one that stands alone is rather a clock's tick.
    """
    sizes = [packet.size for packet in packets]

    def worth(number: int) -> float:
        usual = median(sizes[max(0, number - _NEIGHBOURS) : number + _NEIGHBOURS + 1])
        weight = _NEAR_KEY_WORTH if seconds_from_keys[number] < _NEAR_KEY_SECONDS else 1
        return min(sizes[number], _LONE_FACTOR * usual) * usual * weight

    return packets[max(range(len(packets)), key=worth)]


def _is_shown_before(packet: av.Packet, key: av.Packet) -> bool:
    return packet.pts is not None and key.pts is not None and packet.pts < key.pts


def _is_whole(frame: av.VideoFrame | None) -> bool:
    """Whether a key frame refers to no other, and is one packet. An interlaced one may be two."""
    return frame is not None and frame.pict_type == PictureType.I and not frame.interlaced_frame


def _only(frames: list[av.VideoFrame] | None) -> av.VideoFrame | None:
    return frames[0] if frames is not None and len(frames) == 1 else None


def _first_key(path: Path) -> _FirstKey | None:
    """Return the first frame of a file, if that is a key frame. A fault is named when the file is read."""
    with suppress(BadFile), opened(path) as (container, decoder):
        packet = next(container.demux(decoder.stream))
        frame = _only(decoder.decode_keys([packet]))
        if frame is not None and decoder.has_ordered_stamps:
            return _FirstKey(bytes(packet), frame, decoder.pixel_aspect)
    return None
