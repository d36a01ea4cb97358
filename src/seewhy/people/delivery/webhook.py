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
    parse_receiver_url,
)

# Statuses by which a server says that it takes no request now.
_BUSY_STATUSES = (408, 425, 429, 503)
# Statuses by which a server says that the fault lies in this request's body.
_REFUSING_STATUSES = (400, 409, 413, 415, 422)
# Seconds for which a server may ask us to pause, at most.
_LONGEST_RETRY_AFTER = 3600
_VERBS = {"enter": "entered", "leave": "left", "cross": "crossed"}


class Webhook(Receiver):
    """Posts each event as JSON. It follows no redirection, which would take the secrets to another host."""

    def __init__(self, address: str, camera: Camera) -> None:
        url = parse_receiver_url(address, "a webhook", ("http", "https"))
        super().__init__(url, camera)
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
        asked_seconds = _retry_after(answer.getheader("Retry-After", ""))
        if asked_seconds or answer.status in _BUSY_STATUSES:
            raise Unreachable(cause, asked_seconds)
        if answer.status in _REFUSING_STATUSES:
            raise Refused(cause)
        if answer.status < HTTPStatus.INTERNAL_SERVER_ERROR:
            cause += " (check the URL)"
        raise Failed(cause)

    def _post(self, body: bytes, headers: dict[str, str]) -> http.client.HTTPResponse:
        """Make one request on a connection of its own, and return the answer, without its body."""
        with closing(self._new_connection()) as connection:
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

    def _new_connection(self) -> http.client.HTTPConnection:
        host = self._url.host.strip("[]")
        port = self._url.port
        if self._tls is None:
            return http.client.HTTPConnection(host, port or 80, timeout=ANSWER_SECONDS)
        return http.client.HTTPSConnection(host, port or 443, timeout=ANSWER_SECONDS, context=self._tls)


def _retry_after(header: str) -> float:
    """Return the seconds that a Retry-After header asks for, as a number or as a date, or else 0."""
    try:
        is_number = re.fullmatch(r"\s*\d+(\.\d*)?\s*", header)
        seconds = float(header) if is_number else parsedate_to_datetime(header).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)


def _sentence(event: dict[str, Any], camera: str) -> str:
    """Return an event as a sentence, as in "Person 3 left door after 12.5 s (gate.mp4)"."""
    who = f"{str(event.get('class', 'person')).capitalize()} {event.get('id')}"
    how = f", going {event['direction']}" if "direction" in event else ""
    how_long = f" after {event['seconds']:.1f} s" if "seconds" in event else ""
    verb = _VERBS.get(event["event"], event["event"])
    return f"{who} {verb} {event.get('name')}{how}{how_long} ({camera})"


def _for_chats(sentence: str) -> dict[str, str]:
    """Return a sentence as Slack's `text` and Discord's `content`, escaped so that a name mentions nobody."""
    markdown = re.sub(r"[\\*_~`|<>\[\]]", r"\\\g<0>", sentence)
    return {"text": html.escape(sentence, quote=False), "content": markdown.replace("@", "@\u200b")}
