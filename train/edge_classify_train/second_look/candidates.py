"""What the second look learns from: candidate calls in scenes, measured, with their truth."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import TypeAdapter

from edge_classify.atomic import replacing_bytes
from edge_classify.detect import context
from edge_classify.detect.context import GROUPS, Context
from edge_classify.detect.network import Network, ScoredWindow
from edge_classify.detect.ridges import CELL, CLEAR_DB, FRONT_END, Measures
from edge_classify.detect.second_look import (
    BAT,
    MAMMAL,
    Patch,
    doubtful_bat_patches,
    mammal_patches,
)
from edge_classify.detect.windows import Window
from edge_classify_train.console import with_progress
from edge_classify_train.data.library import Entry
from edge_classify_train.processes import mapper
from edge_classify_train.second_look.rounds import ROUNDS, RoundKind
from edge_classify_train.second_look.scenes import LongScene
from edge_classify_train.second_look.sounds import Recordings

_ROUNDS_IN_FILE = 250
_MOST_FALSE = 5  # Of one scene.
_WEIGHT_OF_FURTHER_CALL = 0.3  # One call is enough to find an animal.
_SEED_OF_SCENES = 7  # Apart from the streams that train the network.


class Candidate(NamedTuple):
    group: str
    """The group that the network may have heard."""
    is_true: bool
    weight: float
    measures: Measures
    sounds: tuple[str, ...]
    """The names of the voices and files in its scene."""
    sources: tuple[str, ...]
    """The collections from which its scene has real sound."""


_CANDIDATES = TypeAdapter(list[Candidate])


@dataclass
class Finder:
    """Draws scenes and finds their candidates. The networks are int8 flatbuffers.

    A network raises few false alarms on recordings that it has trained on. So a scene with any
    real sound is scored by `unmet`, which is the network as it was before it heard real sound.
    """

    entries: Sequence[Entry]
    final: bytes
    unmet: bytes
    seed: int

    @cached_property
    def _ready(self) -> tuple[Recordings, Network, Network]:
        return Recordings(self.entries, FRONT_END), Network(self.final), Network(self.unmet)

    def of_round(self, kind: RoundKind, number: int) -> Iterator[Candidate]:
        recordings, final, unmet = self._ready
        rng = np.random.default_rng([self.seed, _SEED_OF_SCENES, number])
        for scene in list(ROUNDS[kind](recordings, rng)):
            is_real = any(sound.source for sound in scene.sounds)
            yield from _candidates_in(scene, unmet if is_real else final, rng)


def find_candidates(
    finder: Finder, rounds: Mapping[RoundKind, int], folder: Path, workers: int = 1
) -> list[Candidate]:
    """Find the candidates of so many rounds. `folder` keeps them, so that a search can resume."""
    folder.mkdir(parents=True, exist_ok=True)
    parts, end = [], 0
    for kind, count in rounds.items():
        numbers, end = range(end, end + count), end + count
        parts += [
            (kind, numbers[at : at + _ROUNDS_IN_FILE]) for at in range(0, count, _ROUNDS_IN_FILE)
        ]
    paths = {(kind, own): folder / f"{kind}-{own.start}-{own.stop}.json" for kind, own in parts}
    missing = [part for part in parts if not paths[part].exists()]
    with mapper(partial(_as_json, finder), workers) as find_each:
        found = with_progress("Finding false alarms", find_each(missing), len(missing))
        for part, text in zip(missing, found, strict=True):
            with replacing_bytes(paths[part]) as stream:
                stream.write(text)
    return [
        each for path in paths.values() for each in _CANDIDATES.validate_json(path.read_bytes())
    ]


def _as_json(finder: Finder, part: tuple[RoundKind, range]) -> bytes:
    kind, numbers = part
    return _CANDIDATES.dump_json([x for number in numbers for x in finder.of_round(kind, number)])


_Placed = tuple[ScoredWindow, Patch]


def _candidates_in(scene: LongScene, network: Network, rng: Generator) -> Iterator[Candidate]:
    windows = [_scored(window, network) for window in scene.windows()]
    names = tuple(sound.name for sound in scene.sounds)
    sources = tuple(sound.source for sound in scene.sounds if sound.source)
    true, false = _true_and_false_mammals(scene, windows)
    true.sort(key=lambda each: each[1].peak)
    bats = [
        (x, each) for x in windows for each in doubtful_bat_patches(x, context.around(x, windows))
    ]
    has_bat = any(sound.group == GROUPS[BAT] for sound in scene.sounds)
    for group, is_true, among, most, weight in (
        (MAMMAL, True, true[-1:], 1, 1),
        (MAMMAL, True, true[:-1], 1, _WEIGHT_OF_FURTHER_CALL),
        (MAMMAL, False, false, _MOST_FALSE, 1),
        (BAT, has_bat, bats, 2 if has_bat else _MOST_FALSE, 1),
    ):
        for own, patch in (among[at] for at in rng.permutation(len(among))[:most]):
            measures = Context(own, context.around(own, windows)).measure(patch.best)
            yield Candidate(GROUPS[group], is_true, weight, measures, names, sources)


def _scored(window: Window, network: Network) -> ScoredWindow:
    """Spare the network a window of plain hiss, in which it would find nothing."""
    if window.picture.max() * FRONT_END.range_db >= CLEAR_DB:
        return ScoredWindow.of(window, network)
    cells = network.map_shape[:2]
    features = np.zeros((*cells, network.feature_count), np.float32)
    return ScoredWindow(window, np.zeros(network.map_shape, np.float32), features)


def _true_and_false_mammals(
    scene: LongScene, windows: list[ScoredWindow]
) -> tuple[list[_Placed], list[_Placed]]:
    """Sort the candidates into true and false. One beside a faint call is neither."""
    shows, has_trace = scene.mammal_shows(), scene.mammal > scene.rest
    true, false = [], []
    for own, patch in ((x, each) for x in windows for each in mammal_patches(x)):
        time, row = patch.best
        corner = own.window.first_column + CELL * time, CELL * row
        if shows[_cell_and_margin(corner, 2, 1)].sum() >= 2:
            true.append((own, patch))
        elif not has_trace[_cell_and_margin(corner, 24, 8)].any():
            false.append((own, patch))
    return true, false


def _cell_and_margin(corner: tuple[int, int], columns: int, bands: int) -> tuple[slice, slice]:
    column, band = corner
    return (
        slice(max(0, column - columns), column + CELL + columns),
        slice(max(0, band - bands), band + CELL + bands),
    )
