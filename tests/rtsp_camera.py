"""MediaMTX on loopback, as an RTSP camera with a password and as its recorder."""

import json
import signal
import subprocess
import threading
import time
from collections import deque
from contextlib import contextmanager, suppress

import av
from programs import free_port, program, wait_until_listening
from receivers import eventually
from recorders import footage

_UNUSED_LISTENERS = ["api", "metrics", "pprof", "playback", "rtmp", "hls", "webrtc", "srt"]


class RtspCamera:
    """Serves ten frames a second at `url` while it is entered, and repeats a picture until it gets more.

    `settings` are those of its path `door`, such as `record=True`. It records below `folder`.
    """

    def __init__(self, folder, key_interval=5, **settings):
        self._coding = {"g": str(key_interval), "preset": "ultrafast", "tune": "zerolatency"}
        self._port = free_port()
        self.url = f"rtsp://me:hunter2@127.0.0.1:{self._port}/door"
        self._folder = folder
        self._picture = footage(0, 1)[0]
        self._coming = deque()
        user = {"user": "me", "pass": "hunter2", "permissions": [{"action": "publish"}, {"action": "read"}]}
        server_settings = dict.fromkeys(_UNUSED_LISTENERS, False) | {
            "logLevel": "error",
            "rtspAddress": f"127.0.0.1:{self._port}",
            "rtspTransports": ["tcp"],
            "authInternalUsers": [user],
            "paths": {"door": settings},
        }
        (folder / "mediamtx.yml").write_text(json.dumps(server_settings))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Start the server, and return once it has pictures to give."""
        self._stopped = threading.Event()
        self._is_publishing = threading.Event()
        self._process = subprocess.Popen([program("mediamtx"), "mediamtx.yml"], cwd=self._folder)
        self._publisher = threading.Thread(target=self._publish, daemon=True)
        try:
            wait_until_listening(self._process, self._port)
            self._publisher.start()
            assert self._is_publishing.wait(60)
        except BaseException:
            self._process.kill()
            raise

    def stop(self):
        """Shut the server down, as a camera does that restarts."""
        self._stopped.set()
        self._process.send_signal(signal.SIGINT)
        self._process.wait()
        self._publisher.join()

    @contextmanager
    def stalled(self):
        """Freeze the server. Its connections stay open, and carry nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def play(self, pictures):
        """Show these pictures, and return once the last has been sent."""
        self._coming.extend(pictures)
        eventually(lambda: not self._coming, 120)

    def _publish(self):
        muxer = {"rtsp_transport": "tcp"}
        with suppress(OSError, av.FFmpegError), av.open(self.url, "w", "rtsp", muxer) as video:
            stream = video.add_stream("libx264", 10, self._coding)
            stream.codec_context.height, stream.codec_context.width = self._picture.shape[:2]
            video.start_encoding()  # which connects, so that no frames are overdue at once
            due = time.monotonic()
            while not self._stopped.wait(max(0, due - time.monotonic())):
                if self._coming:
                    self._picture = self._coming.popleft()
                video.mux(stream.encode(av.VideoFrame.from_ndarray(self._picture, format="rgb24")))
                self._is_publishing.set()
                due += 0.1
