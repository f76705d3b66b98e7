"""Putting a station together, and taking it down cleanly."""

import hashlib
import logging
import signal
import socket
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from edge_classify.audio.microphone import Microphone
from edge_classify.config.settings import Settings
from edge_classify.config.zones import zone_name
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.names import known_spelling, name_key
from edge_classify.station.alerts import Alerter, AlertState
from edge_classify.station.coverage import Station
from edge_classify.station.delivery import Outbox, OutboxSender, open_links
from edge_classify.station.listener import Listener, OpenCapture, tell_systemd, use_one_heap
from edge_classify.station.rules import watches_for_model
from edge_classify.station.state import State, read_heartbeat
from edge_classify.station.station_clock import Clock, SystemClock, best_date
from edge_classify.station.writer import WriterThread
from edge_classify.store.database import InUseError, open_store
from edge_classify.store.deployments import known_sites
from edge_classify.store.records import Method

log = logging.getLogger(__name__)

_MACHINE_ID = Path("/etc/machine-id")
_LAST_DELIVERY_S = 3


def listen(settings: Settings, duration_s: float | None = None) -> None:
    """Run a station until SIGTERM or Ctrl-C, or for `duration_s`."""
    model, clock = station_model(settings), station_clock(settings)
    open_capture = partial(open_microphone, settings, model, clock)
    with assemble(
        settings, model, clock, open_capture, is_trial=duration_s is not None
    ) as listener:
        for stop_signal in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop_signal, lambda *_: listener.stop())
        log.info("Storing results in %s, with the model %s.", settings.out, model.id)
        if not best_date(clock.boot(), listener.writer.given_time).clock_trusted:
            log.warning(
                "The clock is not synchronised. Until it is, or `edge-classify clock` gives it the "
                "time, times are marked as doubtful and the station listens at all hours."
            )
        tell_systemd("READY=1")
        last = listener.run(duration_s)
        tell_systemd("STOPPING=1")
    if duration_s is not None and not listener.has_heard and last.state != State.PAUSED:
        raise UserError(f"Nothing was surveyed. The microphone's state was {last}")


@contextmanager
def assemble(
    settings: Settings,
    model: Model,
    clock: Clock,
    open_capture: OpenCapture,
    *,
    is_trial: bool = False,
) -> Iterator[Listener]:
    """Yield a listener, with its writer and senders running.

    A station that can send messages starts even if it cannot store results, so that it can say so.
    """
    use_one_heap()
    rules, links = watches_for_model(settings.alerts.rules, model), open_links(settings.alerts)
    outbox = Outbox(links)
    senders = [OutboxSender(outbox, destination) for destination in links]
    with closing(WriterThread(settings, Method.using(model), outbox)) as writer:
        try:
            alert_state = writer.open()
        except UserError as error:
            if isinstance(error, InUseError) or is_trial or not links:
                raise
            alert_state = AlertState()
        alerter = Alerter(settings.alerts, rules, outbox, alert_state)
        station = _spelled_as_stored(identify_station(settings), settings)
        for sender in senders:
            sender.start()
        try:
            yield Listener(settings, station, model, clock, open_capture, writer, alerter)
        finally:
            _finish_sending(senders)


def _finish_sending(senders: list[OutboxSender]) -> None:
    deadline = time.monotonic() + _LAST_DELIVERY_S
    for sender in senders:
        sender.finish()
    for sender in senders:
        sender.join(max(0, deadline - time.monotonic()))
        sender.stop()


def _spelled_as_stored(station: Station, settings: Settings) -> Station:
    with suppress(UserError, OSError), open_store(settings.out) as store:
        site = known_spelling(station.site, known_sites(store), name_key)
        return replace(station, site=site or station.site)
    return station


def station_model(settings: Settings) -> Model:
    return Model.load(settings.model).with_thresholds(settings.thresholds)


def station_clock(settings: Settings) -> SystemClock:
    with suppress(UserError, OSError), open_store(settings.out) as store:
        if last_run := read_heartbeat(store):
            return SystemClock(last_run.boot)
    return SystemClock()


def identify_station(settings: Settings) -> Station:
    # New Pis are all called raspberrypi, so add a hash of the machine id, which itself is private.
    recorder = socket.gethostname()
    if _MACHINE_ID.exists():
        recorder += (
            "-" + hashlib.sha256(b"edge-classify" + _MACHINE_ID.read_bytes()).hexdigest()[:4]
        )
    zone = zone_name(settings.timezone) if settings.timezone else None
    return Station(recorder, settings.site or "", zone, settings.latitude, settings.longitude)


def open_microphone(settings: Settings, model: Model, clock: Clock, name: str | None) -> Microphone:
    chosen = settings.microphone
    microphone = Microphone(name, chosen.sample_rate, clock.uptime_s, chosen.channel)
    needed = model.info.front_end.min_sample_rate
    if microphone.sample_rate < needed:
        microphone.close()
        raise UserError(
            f"'{microphone.source.name}' runs at {microphone.sample_rate} Hz, and the model needs "
            f"{needed} Hz or more. Set the microphone to a higher rate."
        )
    return microphone


def log_to_stderr() -> None:
    handler = logging.StreamHandler()
    # The journal adds times of its own.
    layout = "%(asctime)s %(message)s" if sys.stderr.isatty() else "%(message)s"
    handler.setFormatter(logging.Formatter(layout, "%H:%M:%S"))
    station_log = logging.getLogger("edge_classify.station")
    station_log.addHandler(handler)
    station_log.setLevel(logging.INFO)
