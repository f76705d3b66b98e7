"""The pictures that a screen learns from. Most hold one faint sound in noise."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from edge_classify.atomic import replacing_bytes
from edge_classify.detect.context import FRONT_END
from edge_classify.detect.front_end import Picture
from edge_classify_train.console import with_progress
from edge_classify_train.data.library import Entry
from edge_classify_train.second_look.rounds import draw_sound
from edge_classify_train.second_look.scenes import (
    LongScene,
    as_recorded,
    hiss_scene,
    scene_of,
    with_sound,
)
from edge_classify_train.second_look.sounds import AUDIBLE, BAT, INSECT, MAMMAL, NOISE, Recordings
from edge_classify_train.synth.signals import log_uniform, pick

_FILES_FOR_EACH_HELD_OUT = 5
_MOST_ROUNDS_IN_FILE = 100
_SEED_OF_SCENES = 8  # Apart from the streams that train the network and its second look.
_GROUPS = {MAMMAL: 4, BAT: 2.5, NOISE: 2, INSECT: 1, AUDIBLE: 0.5}
_SCENE_COLUMNS = 4 * FRONT_END.hop_columns
_FAINT_DB = 10, 24
_FAINT_SCENES = 4  # Of each sound.
_LOUD_DB = 12
_SHARE_SPLICED = 0.6
_SHARE_SHIFTED, _USUAL_SHIFT_BANDS = 0.4, 10
_SHARE_REVERSED = 0.15


def draw_pictures(
    entries: Sequence[Entry], rounds: int, folder: Path, seed: int
) -> tuple[list[Path], list[Path]]:
    """Write files of pictures, and return those to learn from and those that are held out.

    The files that `folder` already holds are kept.
    """
    folder.mkdir(parents=True, exist_ok=True)
    recordings = Recordings(entries, FRONT_END)
    rounds_in_file = min(_MOST_ROUNDS_IN_FILE, rounds // _FILES_FOR_EACH_HELD_OUT)
    paths = [folder / f"{number}.npy" for number in range(rounds // rounds_in_file)]
    for number, path in enumerate(with_progress("Drawing faint calls", paths)):
        if not path.exists():
            rng = np.random.default_rng([seed, _SEED_OF_SCENES, number])
            scenes = (x for _ in range(rounds_in_file) for x in _round(recordings, rng))
            windows = (window for scene in scenes for window in scene.windows())
            with replacing_bytes(path) as stream:
                np.save(stream, [np.rint(255 * each.picture).astype(np.uint8) for each in windows])
    held_out = paths[::_FILES_FOR_EACH_HELD_OUT]
    return [path for path in paths if path not in held_out], held_out


def spliced(paths: Sequence[Path], rng: Generator) -> Iterator[Picture]:
    """Yield pictures without end, each shifted in time. Most keep a short piece amid a quiet one.

    A lone faint call is what a screen misses most easily.
    """
    pictures = np.concatenate([np.load(path) for path in paths])
    quiet = np.argsort([loud_points(each / 255) for each in pictures])[: len(pictures) // 3]
    while True:
        picture = np.roll(pictures[rng.integers(len(pictures))], rng.integers(FRONT_END.columns), 0)
        if rng.random() < _SHARE_SPLICED:
            kept = round(log_uniform(rng, 16, FRONT_END.hop_columns))
            picture[kept:] = pictures[quiet[rng.integers(len(quiet))], kept:]
            picture = np.roll(picture, rng.integers(FRONT_END.columns - kept + 1), 0)
        yield picture / np.float32(255)


def varied(pictures: Iterable[Picture], rng: Generator) -> Iterator[Picture]:
    """Move some pictures in pitch, and turn some back to front.

    The network scores any picture, so the screen can learn from sounds that no voice makes.
    """
    for picture in pictures:
        bands = round(rng.laplace(scale=_USUAL_SHIFT_BANDS)) * (rng.random() < _SHARE_SHIFTED)
        yield np.roll(picture, bands, 1)[:: -1 if rng.random() < _SHARE_REVERSED else 1]


def loud_points(picture: Picture) -> int:
    return int(np.count_nonzero(picture > _LOUD_DB / FRONT_END.range_db))


def _round(recordings: Recordings, rng: Generator) -> Iterator[LongScene]:
    """Show one sound as it is, and then so faintly in noise that the network barely hears it."""
    sound = draw_sound(pick(rng, _GROUPS), recordings, rng)
    yield _cut(_part_of(scene_of(sound, FRONT_END, rng), rng), rng)
    field = hiss_scene(FRONT_END, rng)
    if recordings.has(NOISE) and not (noise := recordings.changed_copy(NOISE, rng)).is_clip:
        field = scene_of(noise, FRONT_END, rng)
        yield _part_of(field, rng)
    for _ in range(_FAINT_SCENES):
        background = _part_of(field if rng.random() < 0.65 else hiss_scene(FRONT_END, rng), rng)
        yield _cut(with_sound(background, sound, rng.uniform(*_FAINT_DB), rng), rng)


def _part_of(scene: LongScene, rng: Generator) -> LongScene:
    first = int(rng.integers(max(0, len(scene.rest) - _SCENE_COLUMNS) + 1))
    return _columns(scene, slice(first, first + _SCENE_COLUMNS))


def _cut(scene: LongScene, rng: Generator) -> LongScene:
    """Limit the band, and perhaps keep only a trigger's pieces or a clip of the loudest call."""
    if rng.random() > 0.2:
        return as_recorded(scene, rng)
    before, after = (round(log_uniform(rng, 2, 80)) for _ in range(2))
    loudest = int(scene.loudness.argmax())
    return _columns(scene, slice(max(0, loudest - before), loudest + after))


def _columns(scene: LongScene, kept: slice) -> LongScene:
    return replace(scene, mammal=scene.mammal[kept], rest=scene.rest[kept])
