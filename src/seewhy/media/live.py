"""Live video: a stream URL, a camera, a pipe or standard input, across stalls and lost connections.

All packets are decoded, as later frames need them, but a frame is passed on only while it is fresh. A still
view may be skimmed instead, and its frames then come when the next key frame does.
"""

import threading
import time
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from seewhy.media.clock import COMMON_RATE, RateGuard, check_rate
from seewhy.media.frames import Frame
from seewhy.media.live_clock import LiveClock
from seewhy.media.sources import LiveSource
from seewhy.runtime.errors import BadFile, SeewhyError, log, report_skipped

if TYPE_CHECKING:
    import av

    from seewhy.media.connection import Arrival, Connection
    from seewhy.media.decoding import Decoder, Repeat
    from seewhy.media.key_frames import StillnessJudge

#: The wait before the first try to reconnect, in seconds. It grows with the length of the outage.
_SHORTEST_RETRY_SECONDS = 0.1
#: The longest wait between two tries, in seconds.
_LONGEST_RETRY_SECONDS = 1.0
#: An outage that lasts is reported again after this many seconds.
_OUTAGE_REPEAT_SECONDS = 1.0
#: HLS comes in segments, so it may run this many seconds ahead of the wall clock.
_PLAYLIST_LEAD_SECONDS = 30
#: This many packets of HLS are remembered, since a new connection begins three segments before the end.
_PLAYLIST_PACKETS = 3000
#: Packets that are held for skimming are decoded once no other has come for this many seconds.
_HOLDING_SILENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Outage:
    """The source is stalled or lost, `seconds` after its frame at `time`. A frame means that it is back."""

    time: float
    seconds: float
    cause: str


class _LastFrame(NamedTuple):
    """When the latest frame that was passed on was taken, and when it came, in seconds."""

    time: float  #: by the source's clock
    arrival: float  #: by time.monotonic()


class _Decoded(NamedTuple):
    """A frame and the arrival that it is timed by, or an arrival that gave no frame."""

    arrival: "Arrival"
    frame: "av.VideoFrame | Repeat | None" = None
    was_held: bool = False  #: whether its packet waited for skimming, so that it is late on purpose


class LiveVideo:
    """The frames of a live source, across breaks of up to `patience` seconds, until it ends or is stopped.

    A frame's index counts the dropped frames too, and its time counts the breaks. `rate` replaces the stamps.
    """

    def __init__(self, source: LiveSource, patience: float, rate: float | None = None) -> None:
        check_rate(rate)
        self.source = source
        #: Why the last connection ended, until another gives a frame. In a mere stall it is None.
        self.loss: str | None = None
        #: While this is set, no frame is skimmed. Any thread may set it.
        self.needs_every_frame = False
        self._patience = patience
        self._rate = rate
        self._stopped = threading.Event()
        self._clock = LiveClock(source.is_pipe)
        self._received = 0
        self._dropped = 0
        self._last_frame: _LastFrame | None = None
        self._outage_cause: str | None = None  # None while frames are coming
        self._outage_due = 0.0  # when the outage is next reported, by time.monotonic()
        self._recent_checksums = deque[int](maxlen=_PLAYLIST_PACKETS)

    @property
    def is_stopped(self) -> bool:
        """Whether `stop` has been called."""
        return self._stopped.is_set()

    def stop(self) -> None:
        """End the stream of frames. Any thread may call this."""
        self._stopped.set()

    def frames(self, every: int = 1) -> Iterator[Frame]:
        """Yield the fresh frames whose index is a multiple of `every`."""
        return (each for each in self.frames_and_outages(every) if isinstance(each, Frame))

    def frames_and_outages(
        self, every: int = 1, judge: "StillnessJudge | None" = None
    ) -> Iterator[Frame | Outage]:
        """Yield what `frames` does, and an `Outage` when one is noticed and each second while it lasts.

        With a `judge`, a still view is skimmed.
        """
        from seewhy.media.connection import Connection  # saves 0.09 s of loading FFmpeg, for photos

        name = self.source.name
        while not self._stopped.is_set():
            received_before = self._received
            with closing(Connection(self.source, self._stopped)) as connection:
                while not (connection.wait() or self._stopped.is_set()):
                    yield from self._outage_if_due()
                decoder = connection.decoder
                # Only the first connection plays a recording. A later one finds a live playlist that has
                # since ended, whose frames must not be repeated.
                plays_recording = connection.is_recording and received_before == 0
                if decoder and plays_recording:
                    yield from self._recorded_frames(connection, decoder, every)
                elif decoder and not connection.is_recording:
                    yield from self._fresh_frames(connection, decoder, every, judge)
            if self._received == 0:
                raise _unreadable(name, connection.fault)
            if self._stopped.is_set():
                break

            gave_frames = self._received > received_before
            if gave_frames:  # true of the first connection, so the next two names are always set
                lost_at = time.monotonic()
                fault = connection.fault
                self.loss = fault or "the stream ended"
            if self.source.is_pipe or plays_recording or time.monotonic() - lost_at >= self._patience:
                if fault:
                    report_skipped(BadFile(name, f"broke off after {self._received} frames ({fault})"))
                break
            if gave_frames:
                self._outage_cause = self.loss
                self._outage_due = 0.0
                log.warning("%s: %s; reconnecting", name, self._outage_cause)
            yield from self._outage_if_due()
            lost_for = time.monotonic() - lost_at
            self._stopped.wait(min(_LONGEST_RETRY_SECONDS, _SHORTEST_RETRY_SECONDS + lost_for))
        if self._dropped:
            log.info("%s: dropped %d late frames of %d", name, self._dropped, self._received)

    def _recorded_frames(self, connection: "Connection", decoder: "Decoder", every: int) -> Iterator[Frame]:
        """Yield the frames of a finished recording, with its own times and with none dropped."""
        packets = (arrival.packet for arrival in connection.arrivals() if arrival.packet is not None)
        for index, (seconds, decoded) in enumerate(decoder.timed(decoder.decode_all(packets), self._rate)):
            self._received += 1
            if index % every == 0:
                yield decoder.frame(index, seconds, decoded)

    def _fresh_frames(
        self, connection: "Connection", decoder: "Decoder", every: int, judge: "StillnessJudge | None"
    ) -> Iterator[Frame | Outage]:
        """Yield the frames of one live connection that are not late, and an outage whenever it stalls."""
        clock = self._clock
        is_pipe = self.source.is_pipe
        guard = RateGuard(self.source.name)
        rate = self._nominal_rate(decoder)
        clock.restart(rate, _PLAYLIST_LEAD_SECONDS if connection.is_playlist else 0)
        waited_at_last_frame = 0.0
        # Frames queue up while held packets are decoded, and they show what has come. So none is dropped for
        # as long again as those were held.
        catching_up_until = 0.0
        arrivals = self._new_arrivals(connection)
        results = self._skim(arrivals, decoder, judge) if judge else self._decode(arrivals, decoder)
        for arrival, decoded, was_held in results:
            silence = arrival.waited - waited_at_last_frame
            if self._last_frame and not self._outage_cause and silence > clock.allowed_silence:
                self._outage_cause = "stalled"
            yield from self._outage_if_due()
            if decoded is None:
                continue

            index = self._received
            self._received += 1
            waited_at_last_frame = arrival.waited
            # A pipe's writer stands still while we are busy, so only the time spent waiting for it counts.
            clock.advance(self._stamp(decoder, decoded, index), arrival.waited if is_pipe else arrival.at)
            if is_pipe and not self._rate:
                guard.add(clock.time)
            if index % every != 0:
                continue
            now = time.monotonic()
            if was_held:
                catching_up_until = max(catching_up_until, now + (now - arrival.at))
            is_catching_up = now <= catching_up_until
            is_late = not is_catching_up and connection.is_late(arrival, rate)
            if is_late or (self._outage_cause and clock.is_behind):
                self._dropped += 1
                continue

            self._last_frame = _LastFrame(clock.time, arrival.at)
            self.loss = None
            self._outage_cause = None
            self._outage_due = 0.0
            frame = decoder.frame(index, clock.time, decoded)
            frame.delay = now - arrival.at if is_catching_up else 0
            yield frame
        guard.check()

    def _nominal_rate(self, decoder: "Decoder") -> float:
        """Return the frames a second to expect. A pipe must state a rate if it has no stamps."""
        if self._rate:
            return self._rate
        if self.source.is_pipe:
            return decoder.fallback_rate()
        return decoder.rate or COMMON_RATE

    def _stamp(self, decoder: "Decoder", decoded: "av.VideoFrame | Repeat", index: int) -> float | None:
        """Return a frame's stamp in seconds: by the user's rate, the stream's stamps, or its stated rate."""
        if self._rate:
            return index / self._rate
        if not decoder.has_stamps and decoder.rate:
            return index / decoder.rate
        return decoder.stamp(decoded)

    def _decode(self, arrivals: "Iterator[Arrival]", decoder: "Decoder") -> Iterator[_Decoded]:
        """Decode every packet as it comes."""
        last_arrival = None
        for arrival in arrivals:
            frames = []
            if arrival.packet is not None:
                last_arrival = arrival
                frames = decoder.decode(arrival.packet)
            yield from [_Decoded(arrival, frame) for frame in frames] or [_Decoded(arrival)]
        if last_arrival is not None and not self._outage_cause:
            yield from (_Decoded(last_arrival, frame) for frame in decoder.decode(None))

    def _skim(
        self, arrivals: "Iterator[Arrival]", decoder: "Decoder", judge: "StillnessJudge"
    ) -> Iterator[_Decoded]:
        """Yield what `_decode` does. The frames of a still view come later, and with their own arrivals."""
        from seewhy.media.key_frames import SkimmingDecoder  # saves 0.09 s of loading FFmpeg, for photos

        skimmer = SkimmingDecoder(decoder, judge)
        waiting: list[Arrival] = []  # those of the packets that are held
        last_arrival = None
        for arrival in arrivals:
            is_silent = (
                last_arrival is not None and arrival.waited > last_arrival.waited + _HOLDING_SILENCE_SECONDS
            )
            skimmer.is_allowed = not (self.needs_every_frame or self._outage_cause or is_silent)
            if not skimmer.is_allowed and waiting:
                yield from _with_arrivals(skimmer.go_back(), waiting, was_held=True)
                waiting.clear()
            if arrival.packet is None:
                if not waiting:
                    yield _Decoded(arrival)
                continue

            last_arrival = arrival
            was_held = bool(waiting)
            has_frames = False
            waiting.append(arrival)
            for decoded in _with_arrivals(skimmer.decode(arrival.packet), waiting, was_held):
                has_frames = True
                yield decoded
            if not (has_frames or skimmer.held_count):
                yield _Decoded(arrival)
            waiting = waiting[len(waiting) - skimmer.held_count :]
        if last_arrival is not None and not self._outage_cause:
            yield from _with_arrivals(skimmer.finish(), waiting or [last_arrival], bool(waiting))

    def _new_arrivals(self, connection: "Connection") -> "Iterator[Arrival]":
        """Yield a connection's arrivals, less the packets of a playlist that an earlier connection gave."""
        is_replaying = connection.is_playlist
        for arrival in connection.arrivals():
            if arrival.packet is not None and connection.is_playlist:
                checksum = hash((arrival.packet.pts, zlib.crc32(arrival.packet)))
                if is_replaying and checksum in self._recent_checksums:
                    continue
                is_replaying = False
                self._recent_checksums.append(checksum)
            yield arrival

    def _outage_if_due(self) -> Iterator[Outage]:
        """Yield the current outage, if there is one that was not reported in the last second."""
        now = time.monotonic()
        if self._outage_cause and self._last_frame and now >= self._outage_due:
            self._outage_due = now + _OUTAGE_REPEAT_SECONDS
            yield Outage(round(self._last_frame.time, 6), now - self._last_frame.arrival, self._outage_cause)


def _with_arrivals(
    frames: "Iterator[av.VideoFrame | Repeat]", arrivals: "list[Arrival]", was_held: bool
) -> Iterator[_Decoded]:
    """Pair frames with the arrivals of their packets, in order. Any further frames take the last."""
    for number, frame in enumerate(frames):
        yield _Decoded(arrivals[min(number, len(arrivals) - 1)], frame, was_held)


def _unreadable(name: str, fault: str | None) -> SeewhyError:
    """Return the error for a source that gave no frame. A `fault` may end in "; " and some advice."""
    cause, _, advice = (fault or "no frames").partition("; ")
    return SeewhyError(f"{name}: no video could be read ({cause}); {advice or 'check the source'}")
