"""Rodent whistles: 17 to 100 kHz, mostly up to 0.3 s long, one to a breath."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.signals import (
    RATE,
    Curve,
    Voice,
    Wave,
    lay,
    log_uniform,
    overtones_db,
    pick,
    progress,
    reflected,
    silence,
    swell,
    wander,
    whistle,
)

_HIGHEST_MEAN_HZ = 95_000

Contour = Callable[[Generator, Curve], Curve]
"""Pitch, in octaves from the animal's usual one, along a call."""


def flat(rng: Generator, along: Curve) -> Curve:
    return rng.normal(0.02, 0.07) * along + 0.02 * wander(rng, len(along), 60)


def rising(rng: Generator, along: Curve) -> Curve:
    height = log_uniform(rng, 0.06, 0.8)
    bend = log_uniform(rng, 0.4, 2.5)
    return height * ((along**bend if rng.random() < 0.5 else 1 - (1 - along) ** bend) - 0.5)


def falling(rng: Generator, along: Curve) -> Curve:
    return rng.uniform(0.08, 0.45) * (0.5 - along ** rng.uniform(0.8, 3))


def arched(rng: Generator, along: Curve) -> Curve:
    arch = np.sin(np.pi * along ** log_uniform(rng, 0.6, 1.8)) - 0.6
    contour: Curve = rng.uniform(0.06, 0.55) * arch + rng.normal(0, 0.12) * along
    return contour


def u_shaped(rng: Generator, along: Curve) -> Curve:
    return -0.7 * arched(rng, along)


def winding(rng: Generator, along: Curve) -> Curve:
    turns_per_s = rng.uniform(2, 6) * RATE / len(along)
    return rng.uniform(0.04, 0.18) * wander(rng, len(along), min(turns_per_s, 120))


def hooked(rng: Generator, along: Curve) -> Curve:
    """A level cry that climbs into its note and drops off it."""
    climb = rng.uniform(0.05, 0.35) * np.exp(-along / rng.uniform(0.04, 0.15))
    drop = rng.uniform(0, 0.4) * np.exp((along - 1) / rng.uniform(0.02, 0.1))
    contour: Curve = flat(rng, along) - climb - drop
    return contour


def stepped(rng: Generator, along: Curve) -> Curve:
    contour = pick(rng, {flat: 1, arched: 1, rising: 1, falling: 0.5})(rng, along) * 0.6
    jump = rng.uniform(0.15, 0.6) * rng.choice([-1, 1])
    for number, place in enumerate(np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 4)))):
        contour = contour + (along > place) * jump * (-1) ** number
    return contour - float(contour.mean())


def trilled(rng: Generator, along: Curve) -> Curve:
    cycles = rng.uniform(45, 120) * len(along) / RATE
    trill = rng.uniform(0.04, 0.2) * np.sin(2 * np.pi * (cycles * along + rng.random()))
    if rng.random() < 0.5:  # Rats often lead into a trill from a lower, flat note.
        trill = (trill + rng.uniform(0.1, 0.45)) * (along > rng.uniform(0.15, 0.5))
    contour: Curve = trill + flat(rng, along)
    return contour


# A brief fall in pitch is what a bat does, and a brief trill has no room to turn.
_SHORTEST_S: dict[Contour, float] = {rising: 0.008, arched: 0.01, flat: 0.012, falling: 0.025}


def _call(rng: Generator, pitch_hz: Curve, harmonics_db: list[float]) -> Wave:
    samples = len(pitch_hz)
    roughness = log_uniform(rng, 0.001, 0.02) * wander(rng, samples, rng.uniform(200, 1500))
    loudness_db = rng.uniform(1, 6) * wander(rng, samples, log_uniform(rng, 15, 150))
    envelope = swell(samples, *rng.uniform(0.04, 0.45, 2)) * 10 ** (loudness_db / 20)
    return whistle(pitch_hz.clip(16_000) * (1 + roughness), envelope, harmonics_db)


def _bout(
    rng: Generator,
    seconds: float,
    pitch_hz: float,
    call_s: float,
    contours: dict[Contour, float],
    harmonic_fall_db: float,
) -> Wave:
    scene = silence(seconds)
    gap_s = log_uniform(rng, 0.03, 0.2) if rng.random() < 0.6 else rng.uniform(0.3, 1.2)
    if rng.random() < 0.4:
        contours = {pick(rng, contours): 1}
    harmonics_db = overtones_db(rng, 4, harmonic_fall_db)
    at_s = rng.uniform(0, min(gap_s + call_s, seconds / 2))
    while at_s < seconds:
        contour = pick(rng, contours)
        shortest_s = _SHORTEST_S.get(contour, 0.018)
        length_s = float(np.clip(call_s * np.exp(rng.normal(0, 0.4)), shortest_s, 0.3))
        octaves = contour(rng, progress(length_s)) + rng.normal(0, 0.08)
        octaves -= max(0, np.log2(pitch_hz / _HIGHEST_MEAN_HZ) + octaves.mean())
        lay(scene, _call(rng, pitch_hz * 2**octaves, harmonics_db), at_s, rng.normal(0, 4))
        at_s += length_s + gap_s * np.exp(rng.normal(0, 0.35))
    return reflected(rng, scene) if rng.random() < 0.4 else scene


def house_mouse(rng: Generator, seconds: float) -> Wave:
    contours: dict[Contour, float] = {
        flat: 1.5, rising: 2, falling: 1.5, arched: 2, u_shaped: 0.5, winding: 2, stepped: 3,
    }  # fmt: skip
    pitch_hz, call_s = rng.uniform(52e3, 88e3), log_uniform(rng, 0.018, 0.11)
    return _bout(rng, seconds, pitch_hz, call_s, contours, rng.uniform(12, 50))


def rat(rng: Generator, seconds: float) -> Wave:
    contours: dict[Contour, float] = {flat: 3, rising: 3, arched: 1, stepped: 2, trilled: 3}
    pitch_hz, call_s = rng.uniform(40e3, 70e3), log_uniform(rng, 0.013, 0.08)
    return _bout(rng, seconds, pitch_hz, call_s, contours, rng.uniform(20, 50))


def wood_mouse(rng: Generator, seconds: float) -> Wave:
    contours: dict[Contour, float] = {arched: 3, u_shaped: 2, winding: 2, flat: 1, rising: 1.5}
    pitch_hz, call_s = rng.normal(35e3, 5e3), log_uniform(rng, 0.035, 0.14)
    return _bout(rng, seconds, pitch_hz, call_s, contours, rng.uniform(8, 40))


def pup(rng: Generator, seconds: float) -> Wave:
    """Long, loud cries with strong harmonics."""
    contours: dict[Contour, float] = {arched: 3, flat: 1, hooked: 2, falling: 1, stepped: 1}
    pitch_hz, call_s = rng.uniform(20e3, 48e3), log_uniform(rng, 0.07, 0.2)
    return _bout(rng, seconds, pitch_hz, call_s, contours, rng.uniform(3, 20))


def rat_alarm(rng: Generator, seconds: float) -> Wave:
    """The nearly flat call at about 22 kHz, up to 3 s long, that drops in from above."""
    scene = silence(seconds)
    pitch_hz, call_s = rng.uniform(20e3, 29e3), log_uniform(rng, 0.3, 2.2)
    harmonics_db = overtones_db(rng, 4, rng.uniform(12, 35))
    at_s = rng.uniform(-call_s / 2, 0.4)
    while at_s < seconds:
        length_s = min(3, call_s * rng.uniform(0.7, 1.4))
        along = progress(length_s)
        octaves = (
            rng.uniform(0.05, 0.35) * np.exp(-along * length_s / rng.uniform(0.01, 0.06))
            + rng.uniform(-0.1, 0.02) * along
            + rng.uniform(0.012, 0.035) * wander(rng, len(along), rng.uniform(5, 25))
            + rng.normal(0, 0.1) * np.exp((along - 1) * length_s / 0.02)
        )
        lay(scene, _call(rng, pitch_hz * 2**octaves, harmonics_db), at_s, rng.normal(0, 2))
        at_s += length_s + rng.uniform(0.1, 0.35)
    return scene


RODENTS: dict[Voice, float] = {house_mouse: 4, rat: 3.5, wood_mouse: 2.5, pup: 1.2, rat_alarm: 1}
