"""Bat calls in their rhythms: sweeps, flat calls, horseshoe calls, buzzes and social calls."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.calls import ALONG, arched, falling, hooked, rising
from edge_classify_train.synth.recording import overloaded, reverberant
from edge_classify_train.synth.signals import (
    Curve,
    Voice,
    Wave,
    beats,
    lay,
    log_uniform,
    overtones_db,
    pick,
    progress,
    silence,
    swell,
    whistle,
)


def _hyperbola(along: Curve, start_hz: float, end_hz: float, bend: float) -> Curve:
    """A fall that is straight at a `bend` of 0, and an L at 30."""
    return end_hz + (start_hz - end_hz) * (1 - along) / (1 + bend * along)


def _pass(rng: Generator, seconds: float, interval_s: float, call: Callable[[int], Wave]) -> Wave:
    """Calls on the wing beat, some left out, and louder as the bat turns to the microphone."""
    scene = silence(seconds)
    left_out, unsteady_db, level_db = rng.uniform(0, 0.25), rng.uniform(1, 5), 0.0
    grouped = pick(rng, {1: 7, 2: 2, 3: 1})  # Calls in pairs or triplets, on one wing beat.
    squeeze = rng.uniform(0.15, 0.6)
    for number, at_s in enumerate(beats(rng, seconds, interval_s, rng.uniform(0.03, 0.22))):
        level_db = 0.8 * level_db + rng.normal(0, unsteady_db)
        if number < 2 or rng.random() > left_out:
            lay(scene, call(number), at_s - number % grouped * squeeze * interval_s, level_db)
    return scene


def _sweeps(
    rng: Generator,
    seconds: float,
    *,
    end_hz: float,
    span: float,
    call_s: float,
    bend: float,
    interval_s: float,
    harmonics_db: list[float],
    alternation: float = 0,
) -> Wave:
    rise, fall = rng.uniform(0.15, 0.7), rng.uniform(0.1, 0.4)
    hook = rng.uniform(-0.12, 0.03) if rng.random() < 0.4 else 0
    alias_db, unsteady = rng.uniform(-70, -10), rng.uniform(0.003, 0.025)
    top_loss = rng.uniform(0, 5) * (rng.random() < 0.4)  # From afar, only a dot may be left.

    def call(number: int) -> Wave:
        along = progress(call_s * np.exp(rng.normal(0, 0.12)))
        low_hz = end_hz * (1 + rng.normal(0, unsteady) + number % 2 * alternation)
        high_hz = low_hz * (1 + span * np.exp(rng.normal(0, 0.25)))
        pitch_hz = _hyperbola(along, high_hz, low_hz, bend) * (1 + hook * along**12)
        envelope = swell(len(along), rise, fall) * (low_hz / pitch_hz) ** top_loss
        return whistle(pitch_hz, envelope, harmonics_db, alias_db)

    return _pass(rng, seconds, interval_s, call)


def hockey_sticks(rng: Generator, seconds: float) -> Wave:
    """A steep fall that levels out, as pipistrelles and serotines call."""
    end_hz = log_uniform(rng, 19e3, 72e3)
    return _sweeps(
        rng,
        seconds,
        end_hz=end_hz,
        span=log_uniform(rng, 0.15, 1.4),
        call_s=280 / end_hz * log_uniform(rng, 0.55, 1.6),
        bend=log_uniform(rng, 2, 30),
        interval_s=4200 / end_hz * log_uniform(rng, 0.7, 1.8),
        harmonics_db=overtones_db(rng, 3, rng.uniform(8, 45)),
    )


def steep_sweeps(rng: Generator, seconds: float) -> Wave:
    """Brief and broad, as Myotis calls."""
    return _sweeps(
        rng,
        seconds,
        end_hz=log_uniform(rng, 17e3, 65e3),
        span=log_uniform(rng, 0.7, 3.5),
        call_s=log_uniform(rng, 0.001, 0.009),
        bend=log_uniform(rng, 0.2, 4),
        interval_s=log_uniform(rng, 0.018, 0.17),
        harmonics_db=overtones_db(rng, 2, rng.uniform(10, 45)),
    )


def whispers(rng: Generator, seconds: float) -> Wave:
    """Short sweeps with strong harmonics, as long-eared and leaf-nosed bats call."""
    return _sweeps(
        rng,
        seconds,
        end_hz=log_uniform(rng, 14e3, 55e3),
        span=rng.uniform(0.3, 1.1),
        call_s=log_uniform(rng, 0.0005, 0.007),
        bend=log_uniform(rng, 0.3, 4),
        interval_s=log_uniform(rng, 0.02, 0.25),
        harmonics_db=[rng.uniform(-20, 0), *rng.uniform([-12, -25, -35], [2, 0, -5])],
    )


def two_notes(rng: Generator, seconds: float) -> Wave:
    """Short, narrow calls at two pitches in turn, as a barbastelle calls."""
    return _sweeps(
        rng,
        seconds,
        end_hz=rng.uniform(25e3, 34e3),
        span=rng.uniform(0.15, 0.5),
        call_s=rng.uniform(0.002, 0.007),
        bend=rng.uniform(-0.8, 0.5),
        interval_s=log_uniform(rng, 0.055, 0.2),
        harmonics_db=overtones_db(rng, 2, rng.uniform(15, 45)),
        alternation=rng.uniform(0, 0.3),
    )


def flat_calls(rng: Generator, seconds: float) -> Wave:
    """Nearly level calls for open air, as noctules and free-tailed bats make."""
    end_hz = log_uniform(rng, 9.5e3, 60e3)
    return _sweeps(
        rng,
        seconds,
        end_hz=end_hz,
        span=log_uniform(rng, 0.02, 0.35),
        call_s=min(0.03, 380 / end_hz * log_uniform(rng, 0.6, 1.5)),
        bend=log_uniform(rng, 0.3, 12),
        interval_s=min(0.9, 6500 / end_hz * log_uniform(rng, 0.6, 2)),
        harmonics_db=overtones_db(rng, 3, rng.uniform(12, 50)),
        alternation=rng.uniform(0.05, 0.22) if rng.random() < 0.35 else 0,
    )


def echoing_flat_calls(rng: Generator, seconds: float) -> Wave:
    """A noctule over trees. Low calls carry far, so their echoes last as long as a rodent's cry."""
    end_hz = rng.uniform(15.5e3, 24e3) if rng.random() < 0.75 else log_uniform(rng, 10e3, 32e3)
    calls = _sweeps(
        rng,
        seconds,
        end_hz=end_hz,
        span=log_uniform(rng, 0.02, 0.25),
        call_s=min(0.03, 380 / end_hz * log_uniform(rng, 0.7, 1.4)),
        bend=log_uniform(rng, 0.3, 12),
        interval_s=6500 / end_hz * log_uniform(rng, 0.6, 2),
        harmonics_db=overtones_db(rng, 3, rng.uniform(12, 50)),
        alternation=rng.uniform(0.03, 0.2) if rng.random() < 0.5 else 0,
    )
    return reverberant(calls, log_uniform(rng, 0.012, 0.05), rng, tail_gain=(0.25, 2))


def free_tailed(rng: Generator, seconds: float) -> Wave:
    """Long calls that rise, or short hooks at two pitches in turn."""
    rises = rng.random() < 0.5
    pitch_hz = rng.uniform(19e3, 28e3) if rises else log_uniform(rng, 23e3, 46e3)
    call_s = log_uniform(rng, 0.028, 0.075) if rises else log_uniform(rng, 0.007, 0.018)
    step = rng.uniform(0.08, 0.3) * (rng.random() < (0.25 if rises else 0.85))
    climb, drop, bend = rng.uniform(0.15, 0.45), rng.uniform(0.03, 0.2), log_uniform(rng, 0.5, 3)
    harmonics_db, edges = overtones_db(rng, 3, rng.uniform(12, 50)), rng.uniform(0.1, 0.5, 2)

    def call(number: int) -> Wave:
        along = progress(call_s * np.exp(rng.normal(0, 0.1)))
        hook = 1 - climb / 2 * np.exp(-8 * along) - drop * along ** (1 + bend)
        shape = 1 + climb * (1 - (1 - along) ** bend) if rises else hook
        own_hz = pitch_hz * (1 + rng.normal(0, 0.01) + number % 2 * step)
        return whistle(own_hz * shape, swell(len(along), *edges), harmonics_db)

    return _pass(rng, seconds, call_s * log_uniform(rng, *((3.5, 8) if rises else (6, 12))), call)


def any_bat(rng: Generator, seconds: float) -> Wave:
    """A brief, narrow call of any shape, as sheath-tailed bats make. The even beat tells."""
    pitch_hz, call_s = log_uniform(rng, 17e3, 50e3), log_uniform(rng, 0.006, 0.02)
    contour = pick(rng, {arched: 1, rising: 1, hooked: 2, falling: 1})(rng)
    contour *= log_uniform(rng, 0.04, 0.3) / np.ptp(contour)
    notes, step = rng.integers(1, 4), rng.uniform(0.04, 0.15)
    harmonics_db, edges = [rng.uniform(-60, -8), 0, rng.uniform(-45, -8)], rng.uniform(0.1, 0.5, 2)

    def call(number: int) -> Wave:
        along = progress(call_s * np.exp(rng.normal(0, 0.1)))
        octaves = np.interp(along, ALONG, contour) + number % notes * step + rng.normal(0, 0.01)
        return whistle(pitch_hz / 2 * 2**octaves, swell(len(along), *edges), harmonics_db)

    return _pass(rng, seconds, call_s * log_uniform(rng, 6, 16), call)


def _plateaus(
    rng: Generator, seconds: float, pitch_hz: float, call_s: float, interval_s: float
) -> Wave:
    """A held note between a short rise and a short fall, loudest in its second harmonic."""
    lead, tail = rng.uniform(0, 0.25), rng.uniform(0.08, 0.3)
    lead_s, tail_s = rng.uniform(0.0004, 0.002, 2)
    harmonics_db = [rng.uniform(-55, -10), 0, rng.uniform(-60, -15)]
    edge, alias_db = log_uniform(rng, 0.02, 0.3), rng.uniform(-70, -15)
    step = rng.uniform(0.03, 0.1) if call_s < 0.015 and rng.random() < 0.3 else 0

    def call(number: int) -> Wave:
        length_s = call_s * np.exp(rng.normal(0, 0.15))
        at_s = progress(length_s) * length_s
        dip = lead * np.exp(-at_s / lead_s) + tail * np.exp((at_s - length_s) / tail_s)
        held_hz = pitch_hz * (1 + rng.normal(0, 0.002) + number % 2 * step)
        envelope = swell(len(at_s), edge, edge / 2)
        return whistle(held_hz / 2 * (1 - dip), envelope, harmonics_db, alias_db)

    return _pass(rng, seconds, interval_s, call)


def horseshoe(rng: Generator, seconds: float) -> Wave:
    pitch_hz = rng.uniform(76e3, 118e3) if rng.random() < 0.87 else rng.uniform(30e3, 76e3)
    call_s = log_uniform(rng, 0.015 if pitch_hz > 90e3 else 0.025, 0.07)
    return _plateaus(rng, seconds, pitch_hz, call_s, call_s * rng.uniform(1.4, 3))


def near_horseshoe(rng: Generator, seconds: float) -> Wave:
    """Short calls near the microphone. Where they overload it, aliases lie in a rodent's band."""
    pitch_hz, call_s = rng.uniform(76e3, 122e3), log_uniform(rng, 0.01, 0.045)
    calls = _plateaus(rng, seconds, pitch_hz, call_s, call_s * rng.uniform(1.6, 4))
    return overloaded(calls, rng.uniform(8, 32), rng) if rng.random() < 0.6 else calls


def short_plateaus(rng: Generator, seconds: float) -> Wave:
    """As roundleaf, sheath-tailed and moustached bats call."""
    pitch_hz, call_s = log_uniform(rng, 22e3, 126e3), log_uniform(rng, 0.005, 0.015)
    return _plateaus(rng, seconds, pitch_hz, call_s, log_uniform(rng, 0.6, 2) * 5000 / pitch_hz)


def buzz(rng: Generator, seconds: float) -> Wave:
    """Calls that quicken to about 200 a second as the bat closes on an insect."""
    scene = silence(seconds)
    end_hz, span = log_uniform(rng, 22e3, 55e3), rng.uniform(0.5, 1.6)
    harmonics_db = overtones_db(rng, 2, rng.uniform(6, 30))
    at_s, interval_s, quickening = rng.uniform(0, 0.1), 0.1, rng.uniform(0.7, 0.9)
    while at_s < seconds:
        final = interval_s < 0.008
        along = progress(np.clip(interval_s / 12, 0.0006, 0.006))
        low_hz = end_hz * (0.65 if final else 1)
        pitch_hz = _hyperbola(along, low_hz * (1 + span * (0.5 if final else 1)), low_hz, 3)
        call = whistle(pitch_hz, swell(len(along), 0.4, 0.3), harmonics_db)
        lay(scene, call, at_s, 6 * np.log10(interval_s) + rng.normal(0, 2))
        at_s += interval_s
        interval_s = max(0.0055, interval_s * quickening)
        if final and rng.random() < 0.06:
            at_s, interval_s = at_s + rng.uniform(0.05, 0.25), 0.1
    return scene


def social(rng: Generator, seconds: float) -> Wave:
    """Low, loud falls, alone or in runs, often among the same bat's echolocation."""
    scene = silence(seconds)
    climb = 0.0
    if rng.random() < 0.6:
        climb = rng.uniform(0, 0.5) * (rng.random() < 0.4)  # Alone, an arch is a rodent's.
        among = pick(rng, {hockey_sticks: 3, steep_sweeps: 1, flat_calls: 1})
        lay(scene, among(rng, seconds), 0, rng.uniform(-18, 0))
    low_hz, span = log_uniform(rng, 12e3, 30e3), rng.uniform(0.6, 2)
    notes = pick(rng, {1: 4, 2: 1, 3: 1, 4: 1, 6: 1})
    note_s = log_uniform(rng, 0.004, 0.012) if notes > 2 else log_uniform(rng, 0.008, 0.06)
    upturn = rng.uniform(0, 0.6) if notes > 2 else rng.uniform(0, 0.1)
    harmonics_db, bend = overtones_db(rng, 3, rng.uniform(6, 30)), log_uniform(rng, 0.3, 12)
    for at_s in beats(rng, seconds, log_uniform(rng, 0.18, 0.8), 0.2):
        for note in range(notes):
            along = progress(note_s * rng.uniform(0.85, 1.15))
            pitch_hz = _hyperbola(along, low_hz * (1 + span), low_hz, bend)
            pitch_hz *= 1 + upturn * along**6 - climb * (1 - along) ** 6 + rng.normal(0, 0.03)
            call = whistle(pitch_hz, swell(len(along), 0.3, 0.2), harmonics_db)
            lay(scene, call, at_s + 1.25 * note * note_s, rng.normal(0, 2))
    return scene


BATS: dict[Voice, float] = {
    hockey_sticks: 4,
    steep_sweeps: 3,
    whispers: 2.2,
    two_notes: 0.8,
    flat_calls: 3.5,
    free_tailed: 1.8,
    any_bat: 2,
    horseshoe: 3,
    short_plateaus: 1.5,
    buzz: 0.8,
    social: 2.5,
}
