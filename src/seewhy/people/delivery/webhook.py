"""Events as HTTP requests, which Slack and Discord can also show."""

import base64
import html
import http.client
import json
import re
import string
import time
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

from seewhy.people.delivery.outbox import Message
from seewhy.people.delivery.receiver import (
    ANSWER_SECONDS,
    Camera,
    Failed,
    Receiver,
    Refused,
    Unreachable,
    cause_of,
    receivers_url,
)

_BUSY = (408, 425, 429, 503)
_ABOUT_THE_EVENT = (400, 409, 413, 415, 422)
_LONGEST_RETRY_AFTER = 3600  # seconds
_VERBS = {"enter": "entered", "leave": "left", "cross": "crossed"}


class Webhook(Receiver):
    """Posts each event as JSON. It follows no redirection, which would take the secrets to another host."""

    def __init__(self, address: str, camera: Camera) -> None:
        super().__init__(url := receivers_url(address, "a webhook", ("http", "https")), camera)
        self._tls = url.tls() if url.scheme == "https" else None
        self._path = quote(url.rest.partition("#")[0], safe=string.punctuation, errors="surrogateescape")
        self._headers = {"Content-Type": "application/json", "User-Agent": "seewhy"}
        if url.login:
            login = ":".join(url.credentials).encode()
            self._headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"

    def _deliver(self, message: Message) -> None:
        body = message.event | _for_chats(_sentence(message.event, self._camera.name))
        if message.snapshot is not None:
            body["snapshot"] = base64.b64encode(message.snapshot).decode()
        answer = self._post(json.dumps(body).encode(), {"Idempotency-Key": f'"{message.key}"'})
        if HTTPStatus.OK <= answer.status < HTTPStatus.MULTIPLE_CHOICES:
            return
        cause = f"answers with status {answer.status}"
        if (seconds := _retry_after(answer.getheader("Retry-After", ""))) or answer.status in _BUSY:
            raise Unreachable(cause, seconds)
        if answer.status in _ABOUT_THE_EVENT:
            raise Refused(cause)
        raise Failed(
            cause if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR else f"{cause} (check the URL)"
        )

    def _post(self, body: bytes, headers: dict[str, str]) -> http.client.HTTPResponse:
        host = self._url.host.strip("[]")
        port = self._url.port
        connection = (
            http.client.HTTPSConnection(host, port or 443, timeout=ANSWER_SECONDS, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(host, port or 80, timeout=ANSWER_SECONDS)
        )
        with closing(connection):
            try:
                connection.connect()
            except (OSError, ValueError) as error:
                raise Unreachable(cause_of(error)) from None
            try:
                with suppress(ConnectionError):  # a server may answer 413 and hang up while we still send
                    connection.request(
                        "POST", "/" + self._path.removeprefix("/"), body, self._headers | headers
                    )
                with connection.getresponse() as answer:
                    return answer
            except (OSError, http.client.HTTPException) as error:
                raise Failed(cause_of(error)) from None


def _retry_after(header: str) -> float:
    """The pause that is asked for, which is written as seconds or as a date."""
    try:
        is_number = re.fullmatch(r"\s*\d+(\.\d*)?\s*", header)
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _sentence(event: dict[str, Any], camera: str) -> str:
    """As in "Person 3 left door after 12.5 s (gate.mp4)"."""
    who = f"{str(event.get('class', 'person')).capitalize()} {event.get('id')}"
    how = f", going {event['direction']}" if "direction" in event else ""
    how_long = f" after {event['seconds']:.1f} s" if "seconds" in event else ""
    verb = _VERBS.get(event["event"], event["event"])
    return f"{who} {verb} {event.get('name')}{how}{how_long} ({camera})"


def _for_chats(sentence: str) -> dict[str, str]:
    """Slack shows `text` and Discord `content`. Each is escaped, so that a name mentions nobody."""
    markdown = re.sub(r"[\\*_~`|<>\[\]]", r"\\\g<0>", sentence)
    return {"text": html.escape(sentence, quote=False), "content": markdown.replace("@", "@\u200b")}
