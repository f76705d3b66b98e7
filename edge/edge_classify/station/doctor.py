"""The checks to make before leaving a station on its own."""

import shutil
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

import numpy as np

from edge_classify.audio import quality
from edge_classify.audio.microphone import Microphone
from edge_classify.config.settings import Settings
from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.station.alerts import compose
from edge_classify.station.coverage import Boot
from edge_classify.station.delivery import open_links
from edge_classify.station.links import Link, LinkError
from edge_classify.station.listener import STALL_S
from edge_classify.station.rules import watches_for_model
from edge_classify.station.service import (
    identify_station,
    open_microphone,
    station_clock,
    station_model,
)
from edge_classify.station.state import ADVICE, State
from edge_classify.station.station_clock import best_date, read_given_time, scheduled_spans
from edge_classify.station.stream import SoundQuality
from edge_classify.store.database import open_store
from edge_classify.store.listening import Message

_LISTEN_S = 3
_SPEED_TEST_S = 20
_COMFORTABLE_MARGIN = 3
_LEAST_MARGIN = 1.5
_LEAST_FREE_BYTES = 500_000_000
_LOUD_DBFS = -20
_DAY = timedelta(days=1)

Outcome = Literal["ok", "warning", "failed"]


@dataclass(frozen=True, slots=True)
class Finding:
    check: str
    outcome: Outcome
    detail: str


def examine(settings: Settings) -> Iterator[Finding]:
    """Run every check, even after one has failed."""
    model, clock = station_model(settings), station_clock(settings)
    watches_for_model(settings.alerts.rules, model)
    links, boot = open_links(settings.alerts), clock.boot()
    try:
        with open_store(settings.out, create=True) as store:
            boot = best_date(boot, read_given_time(store))
        yield _disk(settings)
    except (UserError, OSError) as error:
        yield Finding("disk", "failed", f"Results cannot be stored. {error}")
    yield from _clock(settings, boot, clock.uptime_s())
    yield from judge_settings(settings)
    rate = settings.microphone.sample_rate or 256_000
    try:
        microphone = open_microphone(settings, model, clock, settings.microphone.device)
        rate = microphone.sample_rate
        samples = _record(microphone)
    except UserError as error:
        yield Finding("microphone", "failed", str(error))
    else:
        yield _microphone(microphone)
        needs_ultrasound = quality.needs_ultrasound(model.info.front_end.min_sample_rate)
        yield from judge_sound(samples, rate, needs_ultrasound)
    yield from _inference(model, rate)
    station, body = identify_station(settings), {"text": "test message from edge-classify doctor"}
    yield from try_links(links, compose("test", station, boot, clock.uptime_s(), body))


def judge_settings(settings: Settings) -> Iterator[Finding]:
    """Warn of omissions that are allowed, but seldom meant."""
    if settings.timezone is None and settings.longitude is None:
        advice = (
            "With no timezone or position in the settings, nights follow this computer's own "
            f"zone ({datetime.now().astimezone():%Z, UTC%z}). Set timezone to the site's."
        )
        yield Finding("place", "warning", advice)
    if not settings.alerts.rules:
        yield Finding(
            "alerts", "warning", "There are no alerts.rules: no call will raise an alert."
        )


def judge_sound(
    samples: quality.MonoSamples, rate: int, needs_ultrasound: bool
) -> Iterator[Finding]:
    sound = SoundQuality.of(samples, rate, needs_ultrasound)
    if sound.deafness == quality.Deafness.SILENT:
        yield Finding("level", "failed", ADVICE[State.FLAT])
        return
    level, bandwidth = sound.level_dbfs, sound.bandwidth_hz
    if quality.is_clipping(samples):
        yield Finding("level", "failed", f"{level:.0f} dBFS. {ADVICE[State.CLIPPING]}")
    elif level > _LOUD_DBFS:
        yield Finding(
            "level", "warning", f"{level:.0f} dBFS is loud. Lower the gain if it stays so."
        )
    else:
        yield Finding("level", "ok", f"{level:.0f} dBFS")
    if sound.deafness:
        yield Finding("bandwidth", "failed", ADVICE[State.RESAMPLED])
    elif bandwidth is None:
        advice = "Too quiet to tell. Run this again while jingling keys at the microphone."
        yield Finding("bandwidth", "warning", advice)
    else:
        found = f"sound or noise up to {bandwidth / 1000:.0f} kHz"
        if not needs_ultrasound or bandwidth > min(80_000, 0.4 * rate):
            yield Finding("bandwidth", "ok", found)
        else:
            advice = "Higher calls will be missed. Check the microphone's rate and filter."
            yield Finding("bandwidth", "warning", f"{found}. {advice}")


def _record(microphone: Microphone) -> quality.MonoSamples:
    frames = _LISTEN_S * microphone.sample_rate
    with closing(microphone):
        while microphone.ring.end < frames:
            if microphone.next_arrival(STALL_S) is None:
                raise UserError(ADVICE[State.STALLED])
    return microphone.ring.copy(microphone.ring.end - frames, microphone.ring.end)


def _microphone(microphone: Microphone) -> Finding:
    found = f"'{microphone.source.name}' at {microphone.sample_rate / 1000:g} kHz"
    if microphone.source.is_hardware:
        return Finding("microphone", "ok", found)
    return Finding("microphone", "warning", f"{found} is not a hardware device, and may resample.")


def _disk(settings: Settings) -> Finding:
    free = shutil.disk_usage(settings.out).free
    found = f"{free / 1e9:.1f} GB free in {settings.out}"
    if free < _LEAST_FREE_BYTES:
        return Finding("disk", "failed", f"{found}. Free some space.")
    if free < settings.clips.max_bytes + _LEAST_FREE_BYTES:
        advice = f"less than clips.max_gb ({settings.clips.max_gb:g}) could need"
        return Finding("disk", "warning", f"{found}, {advice}.")
    return Finding("disk", "ok", found)


def _clock(settings: Settings, boot: Boot, uptime_s: float) -> Iterator[Finding]:
    station, now = identify_station(settings), boot.time + uptime_s
    reads = station.local_time(now).isoformat(" ", "seconds")
    if boot.clock_trusted:
        yield Finding(
            "clock", "ok", reads + (", until the next power cut" if boot.is_given else "")
        )
    else:
        advice = (
            f"{reads}, with no time server or clock chip to vouch for it. Times will be marked as "
            "doubtful and be in no night of the report, and the station will listen at all hours. "
            "Give it a minute on a network, or the time with `edge-classify clock`."
        )
        yield Finding("clock", "warning", advice)
    yield judge_schedule(settings, datetime.fromtimestamp(now, UTC))


def judge_schedule(settings: Settings, now: datetime) -> Finding:
    """Give the next start and end of listening, since a person can tell if they are wrong."""
    if settings.schedule.mode == "always":
        return Finding("schedule", "ok", "listens day and night")
    spans = scheduled_spans(settings, now - _DAY, now + 366 * _DAY)
    span = next(((start, end) for start, end in spans if end > now), None)
    if span is None:
        return Finding("schedule", "failed", "It has no hours to listen in. Check its offsets.")
    station = identify_station(settings)
    start, end = (f"{station.local_time(edge.timestamp()):%Y-%m-%d %H:%M}" for edge in span)
    outcome: Outcome = "ok" if span[0] - now < _DAY else "warning"
    return Finding("schedule", outcome, f"listens from {start} to {end}")


def _inference(model: Model, rate: int) -> Iterator[Finding]:
    block = np.random.default_rng(0).normal(0, 100, (10, rate // 10)).astype(np.int16)
    # Without its screen, the model is as slow on hiss as on a night full of bats.
    detector = Detector(replace(model, screen=None), rate)
    started_s = time.process_time()
    events = [event for n in range(10 * _SPEED_TEST_S) for event in detector.feed(block[n % 10])]
    margin = _SPEED_TEST_S / (time.process_time() - started_s)
    if events:
        yield Finding("model", "warning", f"{model.id} reports {events[0].label} in plain hiss.")
    else:
        yield Finding("model", "ok", f"{model.id} runs, and finds nothing in synthetic hiss")
    outcome: Outcome = "ok" if margin >= _COMFORTABLE_MARGIN else "warning"
    speed = f"{margin:.1f} times real time at {rate / 1000:g} kHz, on one core"
    yield Finding("speed", outcome if margin >= _LEAST_MARGIN else "failed", speed)


def try_links(links: dict[str, Link], test_message: str) -> Iterator[Finding]:
    for destination, link in links.items():
        try:
            link.send(Message(destination, "test", test_message))
        except LinkError as error:
            yield Finding(link.name, "failed", f"{error}. Messages will wait until this works.")
        else:
            yield Finding(link.name, "ok", "a test message was acknowledged")
