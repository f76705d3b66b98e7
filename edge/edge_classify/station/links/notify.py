"""Sending a message for a person to read, by e-mail or a chat service, through Apprise."""

import json
import logging
import re
import zlib
from datetime import datetime

import apprise
from apprise.attachment.memory import AttachMemory
from pydantic import SecretStr

from edge_classify.errors import UserError
from edge_classify.station.links.errors import TIMEOUT_S, LinkError, RefusedError, http_error
from edge_classify.store.outbox import Message

_TYPES = {"alert": apprise.NotifyType.WARNING, "fault": apprise.NotifyType.FAILURE}
_HTTP_STATUS = re.compile(r"error=([1-5][0-9][0-9])\b")

# Both quote addresses and servers' replies in their warnings.
for _library in ("apprise", "urllib3"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
    logging.getLogger(_library).propagate = False


class Notifier:
    def __init__(self, setting: str, address: SecretStr) -> None:
        asset = apprise.AppriseAsset(
            app_id="edge-classify",
            app_desc="edge-classify",
            http_redirects=False,  # A redirected POST arrives as a GET, without the message.
            image_url_mask="",  # Or each reader's phone would fetch Apprise's icons from GitHub.
            image_url_logo="",
            service_timeout=0,  # Or Apprise would use threads that keep the program from exiting.
        )
        service = apprise.Apprise.instantiate(address.get_secret_value(), asset=asset)
        if service is None:
            raise UserError(
                f"alerts.{setting} is not an address that Apprise can use. Check it against "
                "the examples in docs/station.md, and write symbols in a password as %XX."
            )
        # Its own 4 s is short for a satellite or 2G link.
        service.socket_connect_timeout = max(service.socket_connect_timeout, TIMEOUT_S)
        service.socket_read_timeout = max(service.socket_read_timeout, TIMEOUT_S)
        self._place = f"{setting} ({service.service_name})"
        # It outlasts a change of password. Apprise lists recipients in no fixed order.
        words = sorted(re.split(r"%..|\W", service.url(privacy=True)))
        checksum = zlib.crc32(" ".join(words).encode())
        self.destination = f"notify.{type(service).__name__}.{checksum:08x}"
        self._takes_pictures = service.attachment_support
        self._apprise = apprise.Apprise(service, asset=asset)

    def send(self, message: Message) -> None:
        picture = message.picture if self._takes_pictures else None
        try:
            self._notify(message, picture)
        except LinkError:
            if picture is None:
                raise
            self._notify(message, None)  # The server, or a slow link, may only mind the picture.

    def _notify(self, message: Message, picture: bytes | None) -> None:
        fields = json.loads(message.body)
        time = datetime.fromisoformat(fields["time"])
        doubt = "" if fields["clock_trusted"] else " (the station's clock is not trusted)"
        result = self._apprise.notify(
            # Some services show the title alone, and some only the body.
            title=f"{fields['site'] or fields['recorder']}: {fields.get('label', message.kind)}",
            body=f"{fields['text']}\n{time:%Y-%m-%d %H:%M %Z}{doubt}",
            body_format=apprise.NotifyFormat.TEXT,
            notify_type=_TYPES.get(message.kind, apprise.NotifyType.INFO),
            attach=picture and AttachMemory(picture, "spectrogram.png", "image/png"),
        )
        if not result:
            raise self._explain(" ".join(entry.message for entry in result.logs()))

    def _explain(self, log: str) -> LinkError:
        """Apprise gives its reasons only in a log, which may hold secrets and is never shown."""
        if status := _HTTP_STATUS.search(log):
            return http_error(self._place, int(status[1]))
        if "connection error" in log.casefold():
            return LinkError(f"{self._place}: no connection; check the link, address and login")
        return RefusedError(f"{self._place}: the message was not accepted")
