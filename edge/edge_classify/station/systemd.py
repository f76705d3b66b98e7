"""Telling systemd how the service is doing. Without systemd, this does nothing."""

import os
import socket
from contextlib import suppress


def notify(*assignments: str) -> None:
    """Send lines such as READY=1, as sd_notify(3) describes."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    message = "\n".join(assignment.replace("\n", " ") for assignment in assignments)
    with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        channel.setblocking(False)
        channel.sendto(message.encode(), "\0" + address[1:] if address[0] == "@" else address)
