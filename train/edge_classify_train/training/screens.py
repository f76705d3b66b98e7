"""Training a screen, which imitates a model's network well enough to pass over empty windows."""

import base64
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.atomic import replacing_bytes
from edge_classify.detect.context import FRONT_END
from edge_classify.detect.front_end import Picture
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack, read_info
from edge_classify.detect.network import Network, ScoreMap
from edge_classify.detect.screen import LOWEST_THRESHOLD, Screen
from edge_classify.detect.second_look import GROUPS
from edge_classify_quantize.convert import to_int8
from edge_classify_train.console import with_progress
from edge_classify_train.data.library import Entry
from edge_classify_train.networks.screen import screen_networks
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
from edge_classify_train.training.muon import Muon
from edge_classify_train.training.recipe import ScreenPlan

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
_BATCH_SIZE, _NEW_IN_BATCH = 48, 14
_LESSONS_KEPT = 30_000
_DOUBTFUL_SCORES = 0.17, 0.8
_HEARD_SCORE = 0.35  # From here up, the network's score makes at least a faint event.
_COST_OF_A_MISS = 6  # A false mark in noise costs 1.
_COST_OF_MARKING_LOUD_SOUND = 0.05
_MOST_LOUD_POINTS_IN_NOISE = 300
_FILES_FOR_EACH_HELD_OUT = 5
_TRIALS_FOR_EACH_ROUND = 10


def suits_a_screen(model: Model) -> bool:
    """Tell whether a model has the bundled one's pictures, labels and features."""
    is_alike = model.info.front_end == FRONT_END and model.info.labels == GROUPS
    return is_alike and model.network.feature_count > 0


def with_screen(
    content: bytes, entries: Sequence[Entry], plan: ScreenPlan, folder: Path, seed: int
) -> bytes:
    """Return a model file with a screen for its network. `folder` keeps the pictures."""
    flatbuffer = bytes(flatbuffer_in(content))
    network = Network(flatbuffer)
    paths = draw_pictures(entries, plan.rounds, folder, seed)
    held_out = paths[::_FILES_FOR_EACH_HELD_OUT]
    rng = np.random.default_rng(seed)
    taught = _varied(_spliced([path for path in paths if path not in held_out], rng), rng)
    keras.utils.set_random_seed(seed)
    marking, finished = screen_networks(FRONT_END.shape, network.label_count)
    rates = keras.optimizers.schedules.CosineDecay(0.01, plan.steps)
    marking.compile(Muon(rates, weight_decay=0.02), [_mark_loss, _imitation_loss])
    batches = _batches(taught, network, rng)
    for _ in with_progress("Training the screen", range(plan.steps)):
        marking.train_on_batch(*next(batches))
    screen = to_int8(finished, taught)
    trials = islice(_spliced(held_out, rng), _TRIALS_FOR_EACH_ROUND * plan.rounds)
    threshold = _threshold(Network(screen), network, trials, plan.share_lost)
    info = read_info(content, "the fitted model").model_copy(
        update={"screen": Screen(network=base64.b64encode(screen), threshold=threshold)}
    )
    return pack(flatbuffer, info)


def _spliced(paths: Sequence[Path], rng: Generator) -> Iterator[Picture]:
    """Yield pictures without end, each shifted in time. Most keep a short piece amid a quiet one.

    A lone faint call is what a screen misses most easily.
    """
    pictures = np.concatenate([np.load(path) for path in paths])
    quiet = np.argsort([_loud_points(each / 255) for each in pictures])[: len(pictures) // 3]
    while True:
        picture = np.roll(pictures[rng.integers(len(pictures))], rng.integers(FRONT_END.columns), 0)
        if rng.random() < _SHARE_SPLICED:
            kept = round(log_uniform(rng, 16, FRONT_END.hop_columns))
            picture[kept:] = pictures[quiet[rng.integers(len(quiet))], kept:]
            picture = np.roll(picture, rng.integers(FRONT_END.columns - kept + 1), 0)
        yield picture / np.float32(255)


def _varied(pictures: Iterable[Picture], rng: Generator) -> Iterator[Picture]:
    """Move some pictures in pitch, and turn some back to front.

    The network scores any picture, so the screen can learn from sounds that no voice makes.
    """
    for picture in pictures:
        bands = round(rng.laplace(scale=_USUAL_SHIFT_BANDS)) * (rng.random() < _SHARE_SHIFTED)
        yield np.roll(picture, bands, 1)[:: -1 if rng.random() < _SHARE_REVERSED else 1]


def _loud_points(picture: Picture) -> int:
    return int(np.count_nonzero(picture > _LOUD_DB / FRONT_END.range_db))


class _Lesson(NamedTuple):
    picture: NDArray[np.uint8]
    scores: ScoreMap
    cost_of_false_mark: float


def _batches(
    pictures: Iterator[Picture], network: Network, rng: Generator
) -> Iterator[tuple[Any, list[Any]]]:
    """Yield pictures with the targets of both losses.

    Scoring a picture takes longer than learning from it, so it is shown several times, and more
    often if the network is in doubt about it. A false mark on a loud sound costs little, so that
    the screen leaves any that it does not know to the network.
    """
    recent = deque[_Lesson](maxlen=_LESSONS_KEPT)
    while True:
        for picture in islice(pictures, _NEW_IN_BATCH):
            is_loud = _loud_points(picture) > _MOST_LOUD_POINTS_IN_NOISE
            cost = _COST_OF_MARKING_LOUD_SOUND if is_loud else 1
            lesson = _Lesson(np.rint(255 * picture).astype(np.uint8), network(picture), cost)
            is_doubtful = _DOUBTFUL_SCORES[0] < lesson.scores.max() < _DOUBTFUL_SCORES[1]
            recent += [lesson] * (3 if is_doubtful else 1)
        lessons = [recent[at] for at in rng.integers(len(recent), size=_BATCH_SIZE)]
        shown, scores, costs = map(np.array, zip(*lessons, strict=True))
        marks = np.stack(np.broadcast_arrays(scores.max(axis=3), costs[:, None, None]), axis=3)
        yield shown[..., None] / np.float32(255), [marks, scores]


def _mark_loss(scores_and_costs: Any, logits: Any) -> Any:
    """Count the best cell of each window, which alone decides, and also the best of each part."""

    def errors(size: tuple[int, int]) -> Any:
        score, cost = ops.split(ops.max_pool(scores_and_costs, size), 2, axis=3)
        logit = ops.max_pool(logits, size)
        is_heard = ops.sigmoid((score - _HEARD_SCORE) / 0.04)
        misses = _COST_OF_A_MISS * ops.minimum(score / LOWEST_THRESHOLD, 1) ** 2 * is_heard
        each = misses * ops.softplus(-logit) + cost * (1 - is_heard) * ops.softplus(logit)
        return ops.mean(each, (1, 2, 3))

    return errors(logits.shape[1:3]) + 4 * errors((4, 4)) + 8 * errors((1, 1))


def _imitation_loss(scores: Any, logits: Any) -> Any:
    """Compare every label's score in every cell, which teaches much faster than the marks alone."""
    scores = ops.clip(scores, 0.03, 0.97)
    weight = 0.5 + 3 * ops.minimum(ops.max(scores, axis=3, keepdims=True), 0.6)
    return ops.mean(weight * (logits - ops.log(scores / (1 - scores))) ** 2, (1, 2, 3))


def _threshold(
    screen: Network, network: Network, pictures: Iterable[Picture], share_lost: float
) -> float:
    """Find the score under which lies this share of the windows that would make an event."""
    marks = [screen(each).max() for each in pictures if network(each).max() >= LOWEST_THRESHOLD]
    return float(np.quantile(marks or [0], share_lost, method="lower"))


def draw_pictures(entries: Sequence[Entry], rounds: int, folder: Path, seed: int) -> list[Path]:
    """Write files of pictures, a byte to a point. Those that `folder` already holds are kept."""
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
    return paths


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
