"""Sending a message by MQTT or webhook, and knowing that it arrived.

Errors name the host at most: a webhook's path can be as secret as a password.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit, urlunsplit

from edge_classify.config.alerts import AlertSettings, MqttSettings, WebhookSettings

TIMEOUT_S = 20

Send = Callable[[str, str], None]
"""Takes a message's kind and its JSON body, and returns once they are acknowledged."""


class LinkError(Exception):
    """Nothing can be sent to this destination for now."""


class RefusedError(LinkError):
    """The destination answered, and did not take this message. It may take others."""


def open_link(settings: AlertSettings, destination: str) -> AbstractContextManager[Send]:
    section = getattr(settings, destination)
    return _mqtt(section) if isinstance(section, MqttSettings) else _webhook(section)


@contextmanager
def _link_faults(place: str) -> Iterator[None]:
    try:
        yield
    except LinkError as error:
        raise type(error)(f"{place}: {error}") from None
    except (OSError, HTTPException, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or type(error).__name__
        raise LinkError(f"{place}: {reason}") from None


@contextmanager
def _webhook(settings: WebhookSettings) -> Iterator[Send]:
    url = urlsplit(settings.url.get_secret_value())
    headers = {"Content-Type": "application/json", "User-Agent": "edge-classify"}
    if settings.token:
        headers["Authorization"] = f"Bearer {settings.token.get_secret_value()}"
    # Not urllib, which would follow a redirect: without the message, but with the token.
    connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
    target = urlunsplit(("", "", url.path or "/", url.query, ""))

    def send(_kind: str, body: str) -> None:
        with (
            _link_faults(f"webhook at {url.hostname}"),
            closing(connect(url.netloc, timeout=TIMEOUT_S)) as connection,
        ):
            connection.request("POST", target, body.encode(), headers)
            status = connection.getresponse().status
            if not 200 <= status < 300:
                is_busy = status >= 500 or status == 429
                raise (LinkError if is_busy else RefusedError)(f"answered with HTTP {status}")

    yield send


@contextmanager
def _mqtt(settings: MqttSettings) -> Iterator[Send]:
    from paho.mqtt.client import Client, MQTTv5
    from paho.mqtt.enums import CallbackAPIVersion

    place = f"MQTT broker {settings.host}"
    answers: list[Any] = []
    # Only in version 5 does a broker say that it has thrown a message away.
    client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5, reconnect_on_failure=False)
    client.connect_timeout = TIMEOUT_S  # Its own 5 s is short for a satellite or 2G link.
    client.on_connect = client.on_publish = lambda *call: answers.append(call[3])
    if settings.username is not None:
        password = settings.password.get_secret_value() if settings.password else None
        client.username_pw_set(settings.username, password)

    def await_answer() -> None:
        deadline = time.monotonic() + TIMEOUT_S
        while not answers:
            if (client.loop(timeout=1) or time.monotonic() > deadline) and not answers:
                raise LinkError("no answer; check the link, `port` and `tls`")
        if (answer := answers.pop()).is_failure:
            raise RefusedError(str(answer))

    def send(kind: str, body: str) -> None:
        with _link_faults(place):
            client.publish(f"{settings.topic.rstrip('/')}/{kind}", body, qos=1)
            await_answer()

    try:
        with _link_faults(place):
            if settings.tls:
                client.tls_set(str(settings.ca_file) if settings.ca_file else None)
            client.connect(settings.host, settings.port or (8883 if settings.tls else 1883))
            await_answer()
        yield send
    finally:
        client.disconnect()
        if (connection := client.socket()) is not None:
            connection.close()
