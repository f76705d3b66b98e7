"""Layers on a background, as one recorder would store them, with what can still be seen of each."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture, recorded
from edge_classify_train.starter.bank import Bank
from edge_classify_train.starter.layers import Layer, draw_layer, excerpt, window_start
from edge_classify_train.synth.signals import log_uniform, pick

LABELS = ("small_mammal", "bat", "insect")
PRESENT, ABSENT, UNSURE = 1, 0, -1
CELL = 16
"""Columns, and bands, behind each cell of the slim network's score map."""

_CHANCES = (
    ("small_mammal", 0.3),
    ("bat", 0.33),
    ("bat", 0.05),
    ("insect", 0.17),
    ("noise", 0.55),
    ("noise", 0.1),
)
_SUSPECTS = {"small_mammal": 0.08, "bat": 0.17, "insect": 0.1, "noise": 0.65}
_CLIPPED_OUT = {"small_mammal": 0.42, "bat": 0.45, "insect": 0.04, "noise": 0.09}
_AS_RECORDED = {"small_mammal": 0.25, "bat": 0.35, "insect": 0.08, "noise": 0.32}
_TOP_HZ = {128_000: 5, 125_000: 3, 96_000: 1.5, 72_000: 0.2, 48_000: 0.5}
_CLEAR, _TRACE = 6, 1.5  # A call's power over all else, to count as seen or as perhaps seen.
_RAT_HZ = 35_000, 76_000
_CLEAR_DB = 9
_CLEAR_POINTS = 3


@dataclass(frozen=True, slots=True)
class Scene:
    picture: Picture
    targets: NDArray[np.int8]
    """By cell and label."""


def _background(bank: Bank, rng: Generator) -> Power:
    noise = bank.hiss(rng).copy()
    columns, bands = noise.shape
    if rng.random() < 0.25:  # Wind and water come and go.
        swells_db = rng.normal(0, rng.uniform(0.3, 3), rng.integers(2, 40))
        level_db = np.interp(
            np.linspace(0, len(swells_db) - 1, columns), range(len(swells_db)), swells_db
        )
        noise *= 10 ** (level_db[:, None] / 10)
    if rng.random() < 0.3:  # Steady tones, which beat against the noise.
        for band in rng.integers(bands, size=rng.integers(1, 6)):
            tone = log_uniform(rng, 1, 1000)
            noise[:, band] += tone * np.exp(rng.normal(0, log_uniform(rng, 0.02, 0.8), columns))
    return noise


def _as_recorded(bank: Bank, rng: Generator) -> tuple[Power, list[Layer]] | None:
    """A real recording on its own background, with the marks of its filters and codecs."""
    sounds = bank.real(pick(rng, _AS_RECORDED), rng)
    if not sounds:
        return None
    sound, columns = sounds[rng.integers(len(sounds))], bank.front_end.columns
    assert sound.as_recorded is not None
    first = max(0, window_start(sound, columns, rng))
    layer = excerpt(sound, first, columns)
    own = sound.as_recorded[first : first + columns]
    rest = np.full_like(layer.power, np.nan)
    rest[: len(own)] = own - layer.power[: len(own)]
    return rest, [layer]


def _clip_around_a_sound(layers: list[Layer], front_end: FrontEnd, rng: Generator) -> slice:
    """The span of a short file: a single call, a few of them, or a moment of anything else."""
    columns = front_end.columns
    loudness = layers[0].calls.max(axis=1) if layers else np.ones(columns)
    middle = int(np.argmax(loudness * rng.random(columns)))
    if not layers or layers[0].label in ("noise", "insect"):
        length = int(log_uniform(rng, columns / 10, columns))
        first = int(np.clip(middle - rng.integers(length), 0, columns - length))
        return slice(first, first + length)
    pauses = np.flatnonzero(loudness < max(_TRACE, 1e-3 * loudness[middle]))
    first = int(pauses[pauses < middle].max(initial=0))
    end = int(pauses[pauses > middle].min(initial=columns))
    margin = log_uniform(rng, 0.5, columns if rng.random() < 0.5 else 4)
    pitch_hz = front_end.band_edges_hz[layers[0].calls[middle].argmax()]
    if layers[0].label == "bat" and _RAT_HZ[0] < pitch_hz < _RAT_HZ[1] and rng.random() < 0.85:
        margin = rng.uniform(columns / 4, columns)  # Here only its rhythm tells a bat from a rat.
    before, after = rng.uniform(0, margin, 2).astype(int)
    return slice(max(0, min(first + 1, middle) - before), max(end + after, 2))


def _recorded_columns(columns: int, rng: Generator) -> NDArray[np.bool_]:
    """A triggered recorder keeps only some of its segments, each about a sixteenth of a window."""
    segment = (np.arange(columns) * 15 + rng.integers(columns)) // columns
    kept: NDArray[np.bool_] = (rng.random(17) < rng.uniform(0.3, 0.9))[segment]
    return kept


def _by_cell(points: NDArray[np.bool_], columns: int) -> NDArray[np.bool_]:
    padded = np.zeros((-(-columns // CELL) * CELL, points.shape[1]), bool)
    padded[: len(points)] = points
    by_time = np.asarray(padded.reshape(-1, CELL, points.shape[1]).any(axis=1))
    return np.asarray(by_time.reshape(len(by_time), -1, CELL).any(axis=2))


def _targets(
    layers: list[Layer], total: Power, seen: NDArray[np.bool_], span: slice
) -> NDArray[np.int8]:
    """Label only what stays visible after mixing, and claim nothing about traces of the rest."""
    columns, bands = seen.shape
    targets = np.zeros((-(-columns // CELL), bands // CELL, len(LABELS)), np.int8)
    for layer in layers:
        if layer.label not in LABELS:
            continue
        power = layer.power[span]
        others = np.maximum(total - power, 1)
        clear = (layer.calls[span] > _CLEAR * others) & seen[: len(total)]
        traces = _by_cell(power > _TRACE * others, columns)
        # Field recordings of bats hold insects that nobody labelled.
        doubted = [layer.label, "insect"] if layer.real and layer.label == "bat" else [layer.label]
        for label in doubted:
            own = targets[..., LABELS.index(label)]
            own[traces & (own == ABSENT)] = UNSURE
        if np.count_nonzero(clear) >= _CLEAR_POINTS:
            targets[_by_cell(clear, columns), LABELS.index(layer.label)] = PRESENT
    return targets


def _gate(total: Power, rng: Generator) -> None:
    """Fade an edited clip in and out, or mute a part of it, as editors and noise gates do."""
    if rng.random() < 0.5:
        total[[0, -1]] *= np.float32(log_uniform(rng, 1e-3, 0.5))
    else:
        first = rng.integers(len(total))
        total[first : first + 1 + len(total) // 4] *= np.float32(log_uniform(rng, 1e-4, 0.1))


def draw_scene(bank: Bank, rng: Generator, *, mining: bool = False) -> Scene:
    """`mining` asks for a scene in which a false alarm is likely: one sound, mostly no animal's."""
    front_end = bank.front_end
    storage = pick(rng, {"whole": 0.71, "short": 0.25, "triggered": 0.04})
    natural = _as_recorded(bank, rng) if rng.random() < 0.15 else None
    if mining:
        labels = [pick(rng, _SUSPECTS)]
    elif storage == "short" and rng.random() < 0.7:
        labels = [pick(rng, _CLIPPED_OUT)]
    else:
        labels = [label for label, chance in _CHANCES if rng.random() < chance]
    background, layers = natural or (
        _background(bank, rng),
        [draw_layer(label, bank, rng) for label in labels],
    )
    total = sum((layer.power for layer in layers), background)
    total[:, front_end.band_edges_hz[1:] > pick(rng, _TOP_HZ)] = np.float32(0) * total[:, :1]
    span = slice(None)
    if storage == "short":
        span = _clip_around_a_sound(layers, front_end, rng)
    elif storage == "triggered":
        total[~_recorded_columns(front_end.columns, rng)] = np.nan
    total = total[span]
    heard = total.copy()
    if storage == "short" and rng.random() < 0.2:
        _gate(heard, rng)
    history = recorded(heard)
    if storage != "short" and rng.random() < 0.4:  # The seconds before held only background.
        history = np.vstack([history[::3], recorded(background)])
    drawn = picture(heard, history, front_end)
    return Scene(drawn, _targets(layers, total, drawn > _CLEAR_DB / front_end.range_db, span))
