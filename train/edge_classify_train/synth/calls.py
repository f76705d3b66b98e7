"""A small mammal's call, made of parts that combine freely, and the rhythm of its bouts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.signals import (
    RATE,
    Curve,
    Wave,
    hiss,
    lay,
    log_uniform,
    one_of,
    overtones_db,
    pick,
    progress,
    silence,
    swell,
    wander,
    whistle,
)

ALONG = np.linspace(0, 1, 256)

Contour = Callable[[Generator], Curve]
"""Draws a pitch, in octaves from the call's mean, for each point of ALONG."""


def flat(rng: Generator) -> Curve:
    return rng.normal(0, 0.07) * ALONG + winding(rng) * rng.uniform(0, 0.2)


def rising(rng: Generator) -> Curve:
    bend = log_uniform(rng, 0.4, 2.5)
    shape = ALONG**bend if rng.random() < 0.5 else 1 - (1 - ALONG) ** bend
    return log_uniform(rng, 0.06, 0.8) * shape


def falling(rng: Generator) -> Curve:
    return -log_uniform(rng, 0.06, 0.5) * ALONG ** log_uniform(rng, 0.7, 3)


def arched(rng: Generator) -> Curve:
    """An inverted U, or an inverted V."""
    skewed = ALONG ** log_uniform(rng, 0.55, 1.8)
    arch = np.sin(np.pi * skewed) if rng.random() < 0.65 else 1 - np.abs(2 * skewed - 1)
    return np.asarray(rng.uniform(0.06, 0.65) * arch + rng.normal(0, 0.1) * ALONG)


def u_shaped(rng: Generator) -> Curve:
    return -0.8 * arched(rng)


def winding(rng: Generator) -> Curve:
    return rng.uniform(0.04, 0.22) * wander(rng, len(ALONG), rng.uniform(2, 7) * RATE / len(ALONG))


def hooked(rng: Generator) -> Curve:
    """Level, after a climb into its note, and perhaps with a drop off it."""
    climb = rng.uniform(0.05, 0.35) * np.exp(-ALONG / rng.uniform(0.04, 0.15))
    drop = rng.uniform(0, 0.4) * np.exp((ALONG - 1) / rng.uniform(0.02, 0.1))
    return np.asarray(flat(rng) - climb - drop)


def stepped(rng: Generator) -> Curve:
    contour = pick(rng, {flat: 1, arched: 1, rising: 1, falling: 0.5})(rng) * 0.6
    jump = rng.uniform(0.12, 0.6) * rng.choice([-1, 1])
    for number, place in enumerate(np.sort(rng.uniform(0.1, 0.9, rng.integers(1, 4)))):
        contour = contour + (place < ALONG) * jump * (-1) ** number
    return contour


Contours = dict[Contour, float]
ANY_CONTOUR: Contours = {flat: 2, rising: 2, falling: 1.2, arched: 2.5, u_shaped: 1}
ANY_CONTOUR |= {winding: 2, hooked: 0.6, stepped: 1.5}


@dataclass(frozen=True, slots=True)
class CallType:
    """One kind of call of one species. Each call of it differs a little."""

    pitch_hz: float
    duration_s: float
    contour: Curve
    harmonics_db: Sequence[float]
    vibrato_hz: float
    vibrato_octaves: float
    vibrato_from: float
    """The share of the call that passes before the vibrato sets in."""
    vibrato_db: float
    """How far the level dips in each swing, which breaks a trill into dots."""
    roughness: float
    """Quick, random change of pitch, as a share of it."""
    breath: float
    """Noise beside the tone, as a share of its amplitude."""
    flutter_db: float
    envelope: Curve

    def call(self, rng: Generator) -> Wave:
        along = progress(self.duration_s * np.exp(rng.normal(0, 0.18)))
        samples = len(along)
        octaves = np.interp(along, ALONG, self.contour - self.contour.mean())
        octaves = octaves * np.exp(rng.normal(0, 0.15)) + rng.normal(0, 0.04)
        level_db = self.flutter_db * wander(rng, samples, log_uniform(rng, 10, 150))
        if self.vibrato_octaves:
            cycles = self.vibrato_hz * samples / RATE * along + rng.random()
            depth = self.vibrato_octaves * (along >= self.vibrato_from)
            octaves += depth * np.sin(2 * np.pi * cycles)
            dips = 1 + np.sin(2 * np.pi * (cycles + rng.random()))
            level_db -= self.vibrato_db / 2 * dips * (depth > 0)
        octaves += self.roughness * wander(rng, samples, rng.uniform(200, 2000))
        envelope = np.interp(along, ALONG, self.envelope) * 10 ** (level_db / 20)
        tone = whistle(self.pitch_hz * np.exp2(octaves), envelope, self.harmonics_db)
        return np.asarray(tone + self.breath * hiss(rng, samples) * envelope, np.float32)


def draw_call_type(
    rng: Generator,
    pitch_khz: tuple[float, float],
    duration_ms: tuple[float, float],
    contours: Contours = ANY_CONTOUR,
    *,
    harmonic_fall_db: tuple[float, float] = (6, 55),
    vibrato_chance: float = 0.2,
) -> CallType:
    """A call within these ranges, whose other parts are anything that a mammal might make."""
    pitch_hz, duration_s = 1e3 * log_uniform(rng, *pitch_khz), log_uniform(rng, *duration_ms) / 1e3
    contour = pick(rng, contours)(rng) * min(1, duration_s / 0.02)
    if _is_like_a_bat(pitch_hz, duration_s, contour):
        contour = arched(rng) * min(1, duration_s / 0.02)
    has_vibrato = duration_s > 0.015 and rng.random() < vibrato_chance
    rounded = np.hanning(len(ALONG)) ** log_uniform(rng, 0.1, 1)
    harmonics = 1 + min(9, int(RATE / 2 / pitch_hz))
    return CallType(
        pitch_hz,
        duration_s,
        contour,
        overtones_db(rng, harmonics, rng.uniform(*harmonic_fall_db)),
        vibrato_hz=log_uniform(rng, max(15, 1.5 / duration_s), 200),
        vibrato_octaves=log_uniform(rng, 0.015, 0.22) * has_vibrato,
        vibrato_from=rng.uniform(0.15, 0.5) if rng.random() < 0.25 else 0,
        vibrato_db=rng.uniform(0, 35) * (rng.random() < 0.35),
        roughness=log_uniform(rng, 0.0005, 0.03),
        breath=log_uniform(rng, 0.003, 0.3) if rng.random() < 0.15 else 0,
        flutter_db=rng.uniform(0, 6) * rng.random(),
        envelope=rounded if rng.random() < 0.4 else swell(len(ALONG), *rng.uniform(0.03, 0.45, 2)),
    )


def _is_like_a_bat(pitch_hz: float, duration_s: float, contour: Curve) -> bool:
    """A brief fall is any bat's call, and a plain rise at 25 kHz is a free-tailed bat's."""
    slopes, span = np.diff(contour), contour[-1] - contour[0]
    if duration_s < 0.014:
        return bool(span < (-0.25 if pitch_hz > 60e3 else -0.08))
    is_plain_rise = bool(span > 0.15 and (slopes >= 0).all())
    return is_plain_rise and 21e3 < pitch_hz < 31e3 and 0.03 < duration_s < 0.075


def bouts(
    rng: Generator, seconds: float, repertoire: Sequence[CallType], gap_ms: tuple[float, float]
) -> Wave:
    """Runs of calls with pauses between them. A run may be a single call."""
    scene = silence(seconds)
    gap_s, unevenness = log_uniform(rng, *gap_ms) / 1e3, rng.uniform(0.1, 0.6)
    pause_chance = pick(rng, {1: 4, 0.3: 3, 0.08: 3})
    pause_chance = pause_chance if gap_s > 0.02 else 0.1
    at_s = rng.uniform(0, min(0.3, seconds / 2))
    while at_s < seconds:
        call = one_of(rng, repertoire).call(rng)
        lay(scene, call, at_s, rng.normal(0, 3))
        at_s += len(call) / RATE + gap_s * np.exp(rng.normal(0, unevenness))
        at_s += rng.uniform(0.25, 1.1) * (rng.random() < pause_chance)
    return scene
