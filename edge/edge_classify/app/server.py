"""The web application: which pages it offers, how it answers errors, and serving it."""

import http.client
import json
import logging
import signal
import socket
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, g, redirect, request
from waitress.server import create_server
from werkzeug import Response
from werkzeug.exceptions import HTTPException

from edge_classify.app import (
    check_routes,
    event_routes,
    station_routes,
    surveys,
    verdict_routes,
)
from edge_classify.app.access import Access, local_name, protect
from edge_classify.app.handling import Json, note_the_survey, render, wants_a_page
from edge_classify.app.jobs import disk_fault
from edge_classify.app.pages import (
    cards_page,
    common,
    results_page,
    sites_page,
    species_page,
    survey_page,
)
from edge_classify.app.workspace import OpenSurvey, Workspace
from edge_classify.errors import UserError
from edge_classify.export.output_files import is_current
from edge_classify.report.writing import refresh
from edge_classify.store.database import open_store
from edge_classify.store.deployments import count_recordings
from edge_classify.wording import worded_for_a_page

MAX_REQUEST_BYTES = 64_000
_MAX_UPLOAD_BYTES = 250_000_000
_MAX_FORM_BYTES = 20_000_000
_MAX_UPLOADED_FILES = 20_000
_CHECKING = (check_routes, event_routes, verdict_routes, station_routes)
_OTHER_STEPS = (common, survey_page, cards_page, sites_page, species_page, results_page)
_routes = Blueprint("shared", __name__)

_EVERY_ADDRESS = ("0.0.0.0", "::")
_LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8764  # A browser keeps the reviewer's name for each port.
_SWITCH_THREADS_S = 0.0005  # After each query, a page waits this long for a thread that counts.
_ANSWER_WITHIN_S = 10  # The first start may still be opening its survey.
_THREADS = 8  # Some are busy with slow counts, for which no page waits.

Say = Callable[[str], None]


class _Application(Flask):
    def full_dispatch_request(self, *context: Any) -> Any:
        with worded_for_a_page():
            return super().full_dispatch_request(*context)


def create_app(survey: Path | Workspace, access: Access) -> Flask:
    """Given only a folder, offer Check and the station for its results."""
    served = survey if isinstance(survey, Workspace) else Workspace(survey)
    assert access.is_for_this_computer or not served.is_whole
    app = _Application(__package__)
    app.config.update(
        WORKSPACE=served,
        MAX_CONTENT_LENGTH=most_request_bytes(served),
        MAX_FORM_MEMORY_SIZE=_MAX_FORM_BYTES,
        MAX_FORM_PARTS=_MAX_UPLOADED_FILES,
    )
    app.before_request(access.admit)
    app.before_request(note_the_survey)
    app.after_request(protect)
    app.register_blueprint(_routes)
    for module in _CHECKING + _OTHER_STEPS * served.is_whole:
        app.register_blueprint(module.routes)
    if not served.is_whole:
        app.add_url_rule("/", "start", check_routes.page)
    return app


def most_request_bytes(served: Workspace) -> int:
    return _MAX_UPLOAD_BYTES if served.is_whole else MAX_REQUEST_BYTES


@_routes.get("/theme.css")
def theme() -> Response:
    return Response(render("theme.css"), mimetype="text/css")


@_routes.app_errorhandler(UserError)
def _explain(error: UserError) -> Response | tuple[Json | str, int]:
    if g.survey is None and request.method == "GET" and wants_a_page():
        return redirect("/survey")
    return _refusal(str(error), 400)


@_routes.app_errorhandler(OSError)
def _explain_disk_fault(error: OSError) -> tuple[Json | str, int]:
    return _refusal(disk_fault(error), 500)


@_routes.app_errorhandler(HTTPException)
def _explain_refusal(error: HTTPException) -> tuple[Json | str, int]:
    return _refusal(error.description or error.name, error.code or 500)


def _refusal(problem: str, status: int) -> tuple[Json | str, int]:
    """The page tells nothing of the survey, as its reader may not have been admitted."""
    return render("problem.html", problem=problem) if wants_a_page() else {"error": problem}, status


def serve_checking(folder: Path, access: Access, port: int, say: Say) -> None:
    """Offer Check and the station alone. Port 0 takes any that is free."""
    workspace = Workspace()
    with closing(workspace):
        workspace.open(folder)
        with _listen(access.host, port) as listener:
            _serve(workspace, access, listener, say)


def serve_every_step(folder: Path | None, port: int | None, say: Say) -> None:
    """Offer the whole app, to this computer alone, and open it in the browser."""
    usual_port = _USUAL_PORT if port is None else port
    if _is_already_serving(usual_port, folder):
        address = f"http://{_LOOPBACK}:{usual_port}/"
        say(f"The app is running already. Open {address} in a browser.")
        webbrowser.open(address)
        return
    workspace = Workspace(is_whole=True)
    with closing(workspace), _listen_on_loopback(port) as listener:
        surveys.open_at_start(workspace, folder)
        access = Access.for_host(_LOOPBACK)
        # Some browsers' commands return only when the browser is closed.
        address = _address(access, listener)
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        _serve(workspace, access, listener, say)


def _is_already_serving(port: int, folder: Path | None) -> bool:
    """Tell whether this app holds the port, with the survey open if one is asked for."""
    with suppress(UserError), _listen(_LOOPBACK, port):
        return False
    connection = http.client.HTTPConnection(_LOOPBACK, port, timeout=_ANSWER_WITHIN_S)
    not_this_app = OSError, http.client.HTTPException, ValueError, LookupError, TypeError
    with suppress(*not_this_app), closing(connection):
        connection.request("GET", "/open-survey")
        key = json.load(connection.getresponse())["edge_classify_survey"]
        return folder is None or key == OpenSurvey(folder).key
    return False


def _serve(workspace: Workspace, access: Access, listener: socket.socket, say: Say) -> None:
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A grid's pictures do queue up.
    sys.setswitchinterval(_SWITCH_THREADS_S)
    server = create_server(
        create_app(workspace, access),
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=most_request_bytes(workspace),
    )
    _stop_gently_on_signals()
    for folder in workspace.opened_folders:
        with open_store(folder) as store:
            is_read_only = store.read_only
        if is_read_only:
            say(f"{folder} is read-only or full: you can look and listen, but not give verdicts.")
    say(f"Open {_address(access, listener)} in a browser. Ctrl-C stops this.")
    if workspace.is_whole:
        say("Leave this window open while you work.")
    server.run()
    workspace.stop_jobs()
    for folder in filter(Path.exists, workspace.opened_folders):
        _bring_tables_up_to_date(folder, say)


def _bring_tables_up_to_date(folder: Path, say: Say) -> None:
    """The tables may also lack the verdicts of an earlier server that was killed."""
    with open_store(folder) as store:
        if store.read_only or not (count_recordings(store) or (folder / "detections.csv").exists()):
            return
        if not is_current(store, folder / "detections.csv"):
            with suppress(OSError):  # The terminal may have been closed.
                say(f"Your verdicts are saved. Updating the tables and the report in {folder}")
            for note in refresh(store):
                with suppress(OSError):
                    say(note)


def _stop_gently_on_signals() -> None:
    """Treat `kill`, a shutdown and a closed terminal like Ctrl-C, unless `nohup` said otherwise."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)


def _listen_on_loopback(port: int | None) -> socket.socket:
    if port is None:
        with suppress(UserError):
            return _listen(_LOOPBACK, _USUAL_PORT)
    return _listen(_LOOPBACK, port or 0)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        other_host = (
            "" if host == _LOOPBACK else ", or a --host that is an address of this computer"
        )
        raise UserError(
            f"Cannot serve on {host}, port {port}: {error.strerror}. "
            f"Choose another --port{other_host}."
        ) from error


def _address(access: Access, listener: socket.socket) -> str:
    if access.host in _EVERY_ADDRESS:
        name = local_name()
    else:
        name = f"[{access.host}]" if ":" in access.host else access.host
    token = f"?token={access.token}" if access.token else ""
    return f"http://{name}:{listener.getsockname()[1]}/{token}"
