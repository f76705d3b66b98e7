"""Routes that show and play one event, with all that helps to name it. None takes a path."""

import io
import math
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import soundfile
from flask import Blueprint, send_file
from numpy.typing import NDArray
from scipy import fft
from werkzeug import Response

from edge_classify.app.handling import Json, event_state, query_as, render, results, suggester
from edge_classify.app.requests import MAX_ID, View
from edge_classify.errors import UserError
from edge_classify.names import label_key
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import (
    Sound,
    calls_in,
    event_sound,
    original_source,
    sound_from,
)
from edge_classify.sound.sonogram import Sonogram, Span, close_up, draw, loudest, view_around
from edge_classify.species import guide
from edge_classify.species.suggester import AlikeExample
from edge_classify.station.rules import SURE_NAME_SCORE
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import events_beside, find_event
from edge_classify.store.suggestions import suggestions_for
from edge_classify.store.verdicts import overruled_verdicts

WIDE_MARGIN_S = 5.0
EVENT_PATH = f"/events/<int(max={MAX_ID}):event_id>"
routes = Blueprint("events", __name__)

_KEY_OF_LIKELY_NAME = "y"
_KEYS_OF_OTHER_NAMES = "iopjvw"

SLOWING = 10
_LOWEST_HZ = 8_000
_HETERODYNE_RATE = 32_000
_HETERODYNE_REACH_HZ = 8_000
_HETERODYNE_PITCH_HZ = 2_000
_PEAK_LEVEL = 0.7


@routes.get(EVENT_PATH)
def event_in_full(event_id: int) -> Json:
    view = query_as(View)
    with results() as store:
        event = find_event(store, event_id)
        overruled = overruled_verdicts(store, event)
        try:
            sound = sound_around(store, event, view.wide)
        except UserError as missing:
            return _shown("event.html", event, missing=str(missing), overruled=overruled)
        others = events_beside(store, event, sound.offset_s, sound.end_s)
        suggestion = _probable_name(store, event)
    box, band_hz = Box.of(event), None
    if view.low_khz is not None and view.high_khz is not None:
        band_hz = Span(1000 * view.low_khz, 1000 * view.high_khz)
    return _shown(
        "event.html",
        event,
        suggestion,
        missing=None,
        overruled=overruled,
        large=draw(_part_in_view(sound, box, view), box, 1000, 400, band_hz, view.contrast),
        overview=draw(sound, box, 1000, 60, contrast=view.contrast),
        others=[(other, *_box(other, event)) for other in others],
        only_clip=view.wide and original_source(event) is None,
    )


@routes.get(f"{EVENT_PATH}/card")
def event_card(event_id: int) -> Json:
    with results() as store:
        event = find_event(store, event_id)
        box = Box.of(event)
        try:
            picture = draw(close_up(event_sound(store.folder, event), box), box, 400, 160)
        except UserError:
            return _shown("card.html", event, picture=None)
        suggestion = _probable_name(store, event)
    return _shown("card.html", event, suggestion, picture=picture)


@routes.get(f"{EVENT_PATH}/<any(slowed, heterodyne):manner>.wav")
def event_playback(event_id: int, manner: str) -> Response:
    view = query_as(View)
    with results() as store:
        event = find_event(store, event_id)
        sound = sound_around(store, event, view.wide)
    box = Box.of(event)
    if manner == "slowed":
        wav = _slowed(_part_in_view(sound, box, view))
    else:
        wav = _heterodyne(sound, call_hz=loudest(sound, box)[1])
    return send_file(io.BytesIO(wav), "audio/wav")


def sound_around(store: Store, event: EventRow, wide: bool) -> Sound:
    """Return an event's sound. `wide` adds the seconds around it, if the recording is at hand."""
    if wide and (original := original_source(event)):
        return sound_from(original, event, WIDE_MARGIN_S)
    return event_sound(store.folder, event)


def _probable_name(store: Store, event: EventRow) -> str | None:
    """Return the name that one press gives, even to a whole grid, if it is probably right."""
    name = suggester().likely_name(store, event)
    scores = {each.name: each.score for each in suggester().likely_names(store, event) if name}
    score = scores.get(name or "")
    return name if score is None or score >= SURE_NAME_SCORE else None


def _part_in_view(sound: Sound, event: Box, view: View) -> Sound:
    if view.start_ms is None or view.end_ms is None:
        return close_up(sound, event)
    centre_s = event.offset_s + (view.start_ms + view.end_ms) / 2000
    return view_around(sound, centre_s, (view.end_ms - view.start_ms) / 1000)


def _box(other: EventRow, event: EventRow) -> tuple[Span, Span]:
    """Return the other event's extent in ms from the start of `event`, and in kHz."""
    start_ms = 1000 * (other.offset_s - event.offset_s)
    khz = Span(other.low_hz / 1000, other.high_hz / 1000)
    return Span(start_ms, start_ms + 1000 * other.duration_s), khz


def _shown(template: str, event: EventRow, suggestion: str | None = None, **values: object) -> Json:
    html = render(template, event=event, **values)
    return event_state(event) | {"suggestion": suggestion, "html": html}


class LogScale(NamedTuple):
    low: float
    high: float

    def percent(self, value: float) -> float:
        share = math.log(max(value, self.low) / self.low) / math.log(self.high / self.low)
        return round(100 * min(share, 1), 1)


@routes.get(f"{EVENT_PATH}/evidence")
def evidence(event_id: int) -> Json:
    with results() as store:
        event, calls = find_event(store, event_id), None
        with suppress(UserError):  # The picture's place says why there is no sound.
            calls = calls_in(event_sound(store.folder, event), event.event)
        likely = suggester().likely_names(store, event)
        suggestions = suggestions_for(store, event_id)
        examples = _examples_by_species(store, event)
        first = _probable_name(store, event)
    names = [each.name for each in likely] + [s.name for s in suggestions if s.names_an_animal]
    comparison = guide.compare_with_guide(calls or [])
    html = render(
        "evidence.html",
        likely=likely,
        suggestions=suggestions,
        keys=_keys([*names, *examples], first),
        examples=examples,
        comparison=comparison,
        caution=guide.CAUTION,
        khz_scale=LogScale(8, 130),
        ms_scale=LogScale(0.3, 3000),
    )
    if calls is None:
        return {"html": html, "calls": ""}
    return {"html": html, "calls": render("calls.html", count=len(calls), main=comparison.measured)}


@routes.get("/examples/<key>.wav")
def example_playback(key: str) -> Response:
    with results() as store:
        wav = _slowed(suggester().example_sound(store, key))
    return send_file(io.BytesIO(wav), "audio/wav")


def _examples_by_species(
    store: Store, event: EventRow
) -> dict[str, list[tuple[AlikeExample, Sonogram | None]]]:
    by_species = defaultdict(list)
    for example in suggester().alike_examples(store, event):
        picture = None
        with suppress(UserError):  # Its card may have been taken out.
            picture = suggester().example_picture(store, example.key)
        by_species[example.name].append((example, picture))
    return by_species


def _keys(names: list[str], likely: str | None) -> dict[str, str]:
    """Give each name a key, while they last. Two spellings of one name share theirs."""
    keys = {label_key(likely): _KEY_OF_LIKELY_NAME} if likely else {}
    others = [key for key in dict.fromkeys(map(label_key, names)) if key not in keys]
    keys |= zip(others, _KEYS_OF_OTHER_NAMES, strict=False)
    return {name: keys.get(label_key(name), "") for name in names}


def _slowed(sound: Sound) -> bytes:
    """A WAV ten times as long and ten times as low, without wind and traffic."""
    ultrasound = _band(sound.floats, sound.sample_rate, _LOWEST_HZ, sound.sample_rate / 2)
    return _wav(ultrasound, round(sound.sample_rate / SLOWING))


def _heterodyne(sound: Sound, call_hz: float) -> bytes:
    """A WAV in real time, tuned just below the call so that it comes out as a whistle."""
    rate, tuned_hz = sound.sample_rate, call_hz - _HETERODYNE_PITCH_HZ
    low_hz = max(tuned_hz - _HETERODYNE_REACH_HZ, _LOWEST_HZ)
    near = _band(sound.floats, rate, low_hz, tuned_hz + _HETERODYNE_REACH_HZ)
    mixed = near * np.cos(2 * np.pi * tuned_hz / rate * np.arange(len(near)))
    frames = max(2, round(len(mixed) * _HETERODYNE_RATE / rate))
    # A shorter inverse transform drops the sum tones and lowers the rate in one step.
    return _wav(fft.irfft(fft.rfft(mixed), frames), _HETERODYNE_RATE)


def _band(
    samples: NDArray[np.float32], sample_rate: int, low_hz: float, high_hz: float
) -> NDArray[np.float32]:
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    hz = fft.rfftfreq(size, 1 / sample_rate)
    spectrum[(hz < low_hz) | (hz > high_hz)] = 0
    filtered: NDArray[np.float32] = fft.irfft(spectrum, size)[: len(samples)]
    return filtered


def _wav(samples: NDArray[np.floating], sample_rate: int) -> bytes:
    gain = _PEAK_LEVEL / (float(np.abs(samples).max()) or 1.0)
    wav = io.BytesIO()
    soundfile.write(wav, samples * gain, sample_rate, format="WAV", subtype="PCM_16")
    return wav.getvalue()
