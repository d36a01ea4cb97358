"""Live video: a stream URL, a camera, a pipe or standard input, across stalls and lost connections.

All packets are decoded, as later frames need them, but a frame is passed on only while it is fresh.
"""

import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from seewhy.media.clock import COMMON_RATE, LiveClock, Pace, check_rate
from seewhy.media.frames import Frame
from seewhy.media.sources import LiveSource, live_source
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

if TYPE_CHECKING:
    import av

    from seewhy.media.connection import Arrival, Connection
    from seewhy.media.decoding import Decoder

__all__ = ["LiveSource", "LiveVideo", "Outage", "live_source"]

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 1.0  # between tries to connect, in seconds
_OUTAGE_REPEAT = 1.0  # seconds
_PLAYLIST_LEAD = 30  # the seconds by which HLS, which comes in segments, may run ahead of our clock
_PLAYLIST_PACKETS = 3000  # are remembered, since a new connection begins three segments before the end


@dataclass(frozen=True)
class Outage:
    """The source is stalled or lost, `seconds` after its frame at `time`. A frame means that it is back."""

    time: float
    seconds: float
    cause: str


class LiveVideo:
    """The frames of a live source, across breaks of up to `patience` seconds, until it ends or is stopped.

    A frame's index counts the dropped frames too, and its time counts the breaks. `rate` replaces the stamps.
    """

    def __init__(self, source: LiveSource, patience: float, rate: float | None = None) -> None:
        check_rate(rate)
        self.source = source
        self._patience = patience
        self._rate = rate
        self._stopped = threading.Event()
        self._clock = LiveClock(source.is_pipe)
        self._received = self._dropped = 0
        self._last: tuple[float, float] | None = None  # the time of the last frame passed on, and its arrival
        self._cause: str | None = None  # of the outage that lasts
        self._outage_due = 0.0
        self._recent_packets = deque[int](maxlen=_PLAYLIST_PACKETS)  # their checksums

    def stop(self) -> None:
        self._stopped.set()

    def frames(self, every: int = 1) -> Iterator[Frame]:
        return (each for each in self.frames_and_outages(every) if isinstance(each, Frame))

    def frames_and_outages(self, every: int = 1) -> Iterator[Frame | Outage]:
        """An `Outage` comes as soon as one is noticed, and again about once a second while it lasts."""
        from seewhy.media.connection import Connection  # saves 0.09 s of loading FFmpeg, for photos

        name = self.source.name
        while not self._stopped.is_set():
            before = self._received
            with closing(Connection(self.source, self._stopped)) as connection:
                while not (connection.wait() or self._stopped.is_set()):
                    yield from self._outage()
                decoder = connection.decoder
                # A live playlist that has been closed would be played again from its start.
                is_recording = connection.is_finished and not before
                if decoder and is_recording:
                    yield from self._recorded_frames(connection, decoder, every)
                elif decoder and not connection.is_finished:
                    yield from self._fresh_frames(connection, decoder, every)
            if not self._received:
                cause, _, way_out = (connection.fault or "no frames").partition("; ")
                raise SeewhyError(
                    f"{name}: no video could be read ({cause}); {way_out or 'check the source'}"
                )
            if self._stopped.is_set():
                break
            if self._received > before:
                lost_at = time.monotonic()
                fault = connection.fault
            if self.source.is_pipe or is_recording or time.monotonic() - lost_at >= self._patience:
                if fault:
                    report_skipped(BadFile(name, f"broke off after {self._received} frames ({fault})"))
                break
            if self._received > before:
                log.warning("%s: %s; reconnecting", name, fault or "the stream ended")
                self._cause = fault or "the stream ended"
            yield from self._outage()
            self._stopped.wait(min(_LONGEST_PAUSE, _SHORTEST_PAUSE + time.monotonic() - lost_at))
        if self._dropped:
            log.info("%s: dropped %d late frames of %d", name, self._dropped, self._received)

    def _recorded_frames(self, connection: "Connection", decoder: "Decoder", every: int) -> Iterator[Frame]:
        packets = (arrival.packet for arrival in connection.arrivals() if arrival.packet is not None)
        for index, (seconds, planes) in enumerate(decoder.timed(decoder.decode_all(packets), self._rate)):
            self._received += 1
            if index % every == 0:
                yield decoder.frame(index, seconds, planes)

    def _fresh_frames(
        self, connection: "Connection", decoder: "Decoder", every: int
    ) -> Iterator[Frame | Outage]:
        clock = self._clock
        pace = Pace(self.source.name)
        is_pipe = self.source.is_pipe
        rate = self._rate or (decoder.filling_rate() if is_pipe else decoder.rate or COMMON_RATE)
        counted_rate = self._rate or (None if decoder.has_stamps else decoder.rate)
        clock.restart(rate, _PLAYLIST_LEAD if connection.is_playlist else 0)
        heard = 0.0
        for arrival, planes in self._decoded(connection, decoder):
            if self._last and not self._cause and arrival.waited - heard > clock.allowed_silence:
                self._cause = "stalled"
            yield from self._outage()
            if planes is None:
                continue
            index = self._received
            self._received = self._received + 1
            heard = arrival.waited
            stamp = index / counted_rate if counted_rate else decoder.stamp(planes)
            clock.advance(stamp, arrival.waited if is_pipe else arrival.at)
            if is_pipe and not self._rate:
                pace.add(clock.time)
            if index % every:
                continue
            if (self._cause and clock.is_behind) or connection.is_late(arrival, rate):
                self._dropped += 1
            else:
                self._last = (clock.time, arrival.at)
                self._cause = None
                self._outage_due = 0.0
                yield decoder.frame(index, clock.time, planes)
        pace.check()

    def _decoded(
        self, connection: "Connection", decoder: "Decoder"
    ) -> "Iterator[tuple[Arrival, av.VideoFrame | None]]":
        """Each frame with the arrival that completed it, and None for each arrival that completed none."""
        last = None
        is_repeating = connection.is_playlist
        for arrival in connection.arrivals():
            packet = arrival.packet
            if packet is not None and connection.is_playlist:
                checksum = hash((packet.pts, zlib.crc32(packet)))
                if is_repeating := is_repeating and checksum in self._recent_packets:
                    continue
                self._recent_packets.append(checksum)
            last, frames = (last, []) if packet is None else (arrival, decoder.decode(packet))
            yield from ((arrival, planes) for planes in frames) if frames else [(arrival, None)]
        if last is not None and not self._cause:
            yield from ((last, planes) for planes in decoder.decode(None))

    def _outage(self) -> Iterator[Outage]:
        if self._cause and self._last and (now := time.monotonic()) >= self._outage_due:
            self._outage_due = now + _OUTAGE_REPEAT
            yield Outage(round(self._last[0], 6), now - self._last[1], self._cause)
