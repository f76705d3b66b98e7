"""What the second look learns from: pictures of scenes, with their candidates and the truth."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from edge_classify.atomic import replacing_bytes
from edge_classify.detect.context import CELL, FRONT_END, Levels, levels_of
from edge_classify.detect.network import NO_FEATURES, Network, ScoredWindow
from edge_classify.detect.second_look import (
    BAT,
    EVEN_SCORE,
    MAMMAL,
    Patch,
    loudest_in_cells,
    mammal_patches,
    patches,
)
from edge_classify.detect.windows import Window
from edge_classify_train.console import with_progress
from edge_classify_train.data.library import Entry
from edge_classify_train.processes import mapper
from edge_classify_train.second_look.rounds import ROUNDS, RoundKind
from edge_classify_train.second_look.scenes import LongScene
from edge_classify_train.second_look.sounds import Recordings

_ROUNDS_IN_FILE = 250
_CLEAR_DB = 13
_SEED_OF_SCENES = 7  # Apart from the streams that train the network.


class Candidate(NamedTuple):
    """A cell in which the network heard a call, by its first column and lowest band."""

    column: int
    band: int
    score: float


class Marks(NamedTuple):
    """What a scene holds, and what the network heard in it."""

    true_mammals: list[Candidate]
    false_mammals: list[Candidate]
    bats: list[Candidate]
    """True if the scene holds a bat, and else false."""
    groups: tuple[str, ...]
    names: tuple[str, ...]
    """Those of its voices and files."""
    sources: tuple[str, ...]
    """The collections from which it has real sound."""


class MarkedScene(NamedTuple):
    levels: Levels
    marks: Marks


_INDEX = TypeAdapter(list[tuple[int, Marks]])
"""Each scene's length in columns, and its marks."""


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

    def of_round(self, kind: RoundKind, number: int) -> Iterator[MarkedScene]:
        recordings, final, unmet = self._ready
        rng = np.random.default_rng([self.seed, _SEED_OF_SCENES, number])
        for scene in ROUNDS[kind](recordings, rng):
            network = unmet if any(sound.source for sound in scene.sounds) else final
            if windows := scene.windows():
                yield _marked(scene, [_scored(window, network) for window in windows])


def find_candidates(
    finder: Finder, rounds: Mapping[RoundKind, int], folder: Path, workers: int = 1
) -> list[MarkedScene]:
    """Mark the scenes of so many rounds. `folder` keeps them, so that a search can resume."""
    folder.mkdir(parents=True, exist_ok=True)
    parts, end = [], 0
    for kind, count in rounds.items():
        numbers, end = range(end, end + count), end + count
        parts += [
            (kind, numbers[at : at + _ROUNDS_IN_FILE]) for at in range(0, count, _ROUNDS_IN_FILE)
        ]
    paths = {(kind, own): folder / f"{kind}-{own.start}-{own.stop}.json" for kind, own in parts}
    missing = [part for part in parts if not paths[part].exists()]
    with mapper(partial(_scenes_of, finder), workers) as find_each:
        found = with_progress("Finding false alarms", find_each(missing), len(missing))
        for part, scenes in zip(missing, found, strict=True):
            _save(scenes, paths[part])
    return [scene for path in paths.values() for scene in _load(path)]


def _scenes_of(finder: Finder, part: tuple[RoundKind, range]) -> list[MarkedScene]:
    kind, numbers = part
    return [scene for number in numbers for scene in finder.of_round(kind, number)]


def _save(scenes: Sequence[MarkedScene], path: Path) -> None:
    with replacing_bytes(path.with_suffix(".levels")) as stream:
        stream.writelines(scene.levels.tobytes() for scene in scenes)
    with replacing_bytes(path) as stream:
        stream.write(_INDEX.dump_json([(len(scene.levels), scene.marks) for scene in scenes]))


def _load(path: Path) -> Iterator[MarkedScene]:
    """Map the pictures into memory, as those of the `starter` recipe fill gigabytes."""
    if index := _INDEX.validate_json(path.read_bytes()):
        levels = np.asarray(np.memmap(path.with_suffix(".levels"), np.uint8, "r"))
        ends = np.cumsum([columns for columns, _ in index])
        pictures = np.split(levels.reshape(-1, FRONT_END.bands), ends[:-1])
        yield from map(MarkedScene, pictures, (marks for _, marks in index))


def _scored(window: Window, network: Network) -> ScoredWindow:
    """Spare the network a window of plain hiss, in which it would find nothing."""
    is_hiss = window.picture.max() * FRONT_END.range_db < _CLEAR_DB
    scores = np.zeros(network.map_shape, np.float32) if is_hiss else network(window.picture)
    return ScoredWindow(window, scores, NO_FEATURES)


def _marked(scene: LongScene, windows: Sequence[ScoredWindow]) -> MarkedScene:
    """Sort the candidates into true and false. One beside a faint small mammal is neither."""
    shows, has_trace = scene.mammal_shows(), scene.mammal > scene.rest
    mammals = _candidates(patch for each in windows for patch in _mammal_patches(each))
    bats = _candidates(patch for each in windows for patch in _bat_patches(each))
    marks = Marks(
        true_mammals=[x for x in mammals if _cell_of(shows, x, 2, 1).sum() >= 2],
        false_mammals=[x for x in mammals if not _cell_of(has_trace, x, 24, 8).any()],
        bats=[x for x in bats if not _cell_of(has_trace, x, 24, 8).any()],
        groups=tuple(sound.group for sound in scene.sounds),
        names=tuple(sound.name for sound in scene.sounds),
        sources=tuple(sound.source for sound in scene.sounds if sound.source),
    )
    levels = levels_of([each.window for each in windows])
    return MarkedScene(np.pad(levels, ((windows[0].window.first_column, 0), (0, 0))), marks)


def _mammal_patches(scored: ScoredWindow) -> list[Patch]:
    """List a window's candidates, or else the clear sound that came nearest to being one.

    A judge that had met only one network's false alarms would accept the next network's.
    """
    scores = scored.scores[..., MAMMAL]
    is_clear = loudest_in_cells(scored.window) * FRONT_END.range_db >= _CLEAR_DB
    is_nearest = is_clear & (scores == scores.max(initial=0, where=is_clear))
    return mammal_patches(scored) or list(islice(patches(scored.window, scores, is_nearest), 1))


def _bat_patches(scored: ScoredWindow) -> Iterator[Patch]:
    scores = scored.scores[..., BAT]
    return patches(scored.window, scores, scores >= EVEN_SCORE)


def _candidates(found: Iterable[Patch]) -> list[Candidate]:
    return [Candidate(*patch.corner, patch.peak) for patch in found]


def _cell_of(
    points: NDArray[np.bool_], candidate: Candidate, columns: int, bands: int
) -> NDArray[np.bool_]:
    """Cut out a candidate's cell, with margins of so many columns and bands."""
    column, band, _ = candidate
    return points[
        max(0, column - columns) : column + CELL + columns,
        max(0, band - bands) : band + CELL + bands,
    ]
