"""Serving the review page until the user stops it."""

import logging
import socket
from collections.abc import Callable
from pathlib import Path

import waitress

from edge_classify.errors import UserError
from edge_classify.review.access import Access
from edge_classify.review.app import MAX_REQUEST_BYTES, create_app
from edge_classify.store.database import open_store

_EVERY_ADDRESS = ("0.0.0.0", "::")


def serve(folder: Path, access: Access, port: int, announce: Callable[[str], None]) -> None:
    """`announce` gets the page's address once it answers. Port 0 takes any that is free."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A grid's pictures do queue up.
    # Held open, so that SQLite does not tidy its log away at the end of every request.
    with open_store(folder), _listen(access.host, port) as listener:
        announce(_address(access, listener.getsockname()[1]))
        app = create_app(folder, access)
        waitress.serve(
            app, sockets=[listener], max_request_body_size=MAX_REQUEST_BYTES, _quiet=True
        )


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot serve on {host}, port {port}: {error.strerror}. "
            "Choose another --port, or a --host that is an address of this computer."
        ) from error


def _address(access: Access, port: int) -> str:
    if access.host in _EVERY_ADDRESS:
        name = f"{socket.gethostname()}.local"
    else:
        name = f"[{access.host}]" if ":" in access.host else access.host
    return f"http://{name}:{port}/" + (f"?token={access.token}" if access.token else "")
