"""One connection to a live source. A thread reads its packets, so the source never waits for the detector."""

import queue
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass

import av

from seewhy.media.decoding import Decoder
from seewhy.media.opening import OpenSource, open_source
from seewhy.media.sources import LiveSource
from seewhy.runtime.errors import BadFile
from seewhy.runtime.urls import untrusted_certificate_message

#: No call blocks for longer than this many seconds, so that signals and a stop are noticed.
_POLL_SECONDS = 0.1
#: A connection is given up after this many seconds without a packet.
_SILENCE_SECONDS = 10
#: A packet is late once the source has moved on by this many seconds.
_LATE_SECONDS = 0.3
#: A source that delivers more than this many times its frame rate is a recording.
_MAX_LIVE_SPEED = 4
#: The queue holds about this many bytes, judged by the first packet, within the next two limits.
_QUEUE_BYTES = 48 << 20
_MIN_QUEUED_PACKETS = 4
_MAX_QUEUED_PACKETS = 1000
#: The wait before a camera that has no frame yet is asked again, in seconds.
_RETRY_SECONDS = 0.005


@dataclass(frozen=True)
class Arrival:
    """A packet and when it came, or a notice that none has come yet."""

    packet: av.Packet | None
    at: float  #: by time.monotonic()
    waited: float  #: the total seconds that the connection has waited for the source so far


class Connection:
    """Connects to a source in a thread, and queues its video packets until it is closed.

    The caller's thread only polls the queue, so that it still receives signals.
    """

    def __init__(self, source: LiveSource, stopped: threading.Event) -> None:
        self.fault: str | None = None  #: why it failed or was lost
        self.is_recording = False  #: a recording on a web server, or a file on standard input
        self.is_playlist = False  #: whether the source is HLS
        self.decoder: Decoder | None = None  #: set once the source is open
        self._source = source
        self._stopped = stopped
        self._timeout: float = _SILENCE_SECONDS  # a playlist's is longer, once it is open
        self._ready = threading.Event()
        self._closed = threading.Event()
        self._queue = queue.Queue[Arrival | None]()
        self._waited = 0.0  # the total seconds spent waiting for packets
        self._waiting_since = time.monotonic()  # when the wait for the next packet began
        self._thread = threading.Thread(target=self._read, daemon=True)
        self._thread.start()

    def wait(self) -> bool:
        """Wait briefly, and return whether connecting is over. If it has failed, there is no `decoder`."""
        return self._ready.wait(_POLL_SECONDS)

    def arrivals(self) -> Iterator[Arrival]:
        """Yield the packets until the source ends, and an empty arrival for each poll that finds none."""
        while not self._stopped.is_set():
            try:
                arrival = self._queue.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                now = time.monotonic()
                arrival = Arrival(None, now, self._waited + now - self._waiting_since)
            if arrival is None:
                return
            yield arrival

    def is_late(self, arrival: Arrival, rate: float) -> bool:
        """Return whether a packet is stale, because the source has long since sent newer ones.

        A file that is piped in fills the queue with no waiting, so none of its packets is late.
        """
        waited_since = self._waited - arrival.waited
        queued_seconds = self._queue.qsize() / rate
        return waited_since > max(_LATE_SECONDS, queued_seconds / _MAX_LIVE_SPEED)

    def close(self) -> None:
        """Tell the thread to end, and wait briefly for it."""
        self._closed.set()
        self._thread.join(5 * _POLL_SECONDS)  # if it is blocked on a silent source, its time-out ends it

    # What follows runs in the thread.

    def _read(self) -> None:
        """Connect and queue the packets, followed by None to mark the end."""
        with ExitStack() as stack:
            try:
                self._queue_packets(stack.enter_context(open_source(self._source, _SILENCE_SECONDS)))
            except Exception as error:  # whatever it is, the caller must be told
                self.fault = _cause(error, self._timeout)
            self._ready.set()
            self._put(None)
            self._closed.wait()  # the decoder uses the container until then

    def _queue_packets(self, source: OpenSource) -> None:
        self._timeout = source.timeout
        self.is_recording = source.is_recording
        self.is_playlist = source.playlist is not None
        self.decoder = Decoder(source.container, self._source.name)
        self._waiting_since = time.monotonic()
        self._ready.set()
        for packet in self._packets(source, self.decoder.stream.index):
            now = time.monotonic()
            self._waited += now - self._waiting_since
            self._waiting_since = now
            if not self._queue.maxsize:
                fitting = _QUEUE_BYTES // packet.size
                self._queue.maxsize = min(max(fitting, _MIN_QUEUED_PACKETS), _MAX_QUEUED_PACKETS)
            if not self._put(Arrival(packet, now, self._waited)):
                return
            self._waiting_since = time.monotonic()

    def _packets(self, source: OpenSource, stream: int) -> Iterator[av.Packet]:
        """Yield the video's packets. Sound that goes on without them does not keep the connection alive."""
        while not self._closed.is_set():
            try:
                for packet in source.container.demux():
                    if packet.stream_index == stream and packet.size:
                        yield packet
                    else:
                        self._check_silence(source)
                break
            except BlockingIOError:  # between two frames, AVFoundation answers "try again"
                self._check_silence(source)
                time.sleep(_RETRY_SECONDS)
            except av.FFmpegError:
                if not (source.playlist and source.playlist.fault):
                    raise
                break
        if source.playlist and source.playlist.fault:
            raise source.playlist.fault

    def _check_silence(self, source: OpenSource) -> None:
        """Raise `TimeoutError` if no video has come for too long. A pipe may be silent for any time."""
        if not self._source.is_pipe and time.monotonic() - self._waiting_since > source.timeout:
            raise TimeoutError

    def _put(self, arrival: Arrival | None) -> bool:
        """Queue an arrival once there is room. Return False if the connection was closed first."""
        while not self._closed.is_set():
            with suppress(queue.Full):
                self._queue.put(arrival, timeout=_POLL_SECONDS)
                return True
        return False


def _cause(error: Exception, timeout: float) -> str:
    """Describe a failure without FFmpeg's own message, which holds the URL with its password."""
    if isinstance(error, BadFile):
        return error.cause
    if isinstance(error, ssl.SSLCertVerificationError):
        return untrusted_certificate_message(error)
    if isinstance(error, TimeoutError | av.error.ExitError):  # the latter before PyAV 19
        return f"silent for {timeout:g} s"
    return getattr(error, "strerror", None) or type(error).__name__
