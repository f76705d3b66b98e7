"""Training a screen's two networks, which imitate a model's own to pass over empty windows."""

import base64
import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.context import FRONT_END
from edge_classify.detect.front_end import Picture
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack, read_info
from edge_classify.detect.network import Network, ScoreMap
from edge_classify.detect.screen import (
    CLEAR_SCORE,
    COPIED_ROWS,
    EMPTY_SCORE,
    LOWEST_THRESHOLD,
    Screen,
    may_be_noise,
)
from edge_classify.detect.second_look import CANDIDATE_SCORE, GROUPS
from edge_classify_quantize.convert import to_int8
from edge_classify_train.data.library import Entry
from edge_classify_train.networks.precision import fastest_precision
from edge_classify_train.networks.screen import marker_networks
from edge_classify_train.networks.small_copy import small_copy
from edge_classify_train.training.loop import Batch, train
from edge_classify_train.training.muon import Muon
from edge_classify_train.training.recipe import Recipe, ScreenPlan
from edge_classify_train.training.schedule import Schedule
from edge_classify_train.training.screen_pictures import draw_pictures, loud_points, spliced, varied

_BATCH_SIZE, _NEW_IN_BATCH = 48, 14
_FIRST_LESSONS, _LESSONS_KEPT = 300, 30_000
_DOUBTFUL_SCORES = 0.17, 0.8
_HEARD_SCORE = 0.35  # From here up, the network's score makes at least a faint event.
_COST_OF_A_MISS = 6  # A false mark in noise costs 1.
_COST_OF_MARKING_LOUD_SOUND = 0.05
_MOST_LOUD_POINTS_IN_NOISE = 300
_TRIALS_FOR_EACH_ROUND = 10
_PICTURES_TO_START_A_COPY = 192
_SHARE_OF_OTHER_PICTURES = 0.05
_STEPS_BETWEEN_CHECKPOINTS = 1000


def suits_a_screen(model: Model) -> bool:
    """Tell whether a model has the bundled one's pictures, labels and features."""
    is_alike = model.info.front_end == FRONT_END and model.info.labels == GROUPS
    return is_alike and model.network.feature_count > 0


def with_screen(
    content: bytes,
    parent: keras.Model,
    entries: Sequence[Entry],
    recipe: Recipe,
    folder: Path,
    seed: int,
) -> bytes:
    """Return a model file with a screen for its network, whose float weights are `parent`.

    `folder` keeps the pictures and the checkpoints. A stopped run resumes from them, though with
    other draws of the pictures than an unbroken run has.
    """
    assert recipe.screen
    flatbuffer = bytes(flatbuffer_in(content))
    trainer = ScreenTrainer(flatbuffer, entries, recipe.screen, folder, seed)
    marker = trainer.train_marker()
    marker_network = Network(marker)
    least_mark = trainer.least_mark(marker_network)
    copy = trainer.train_small_copy(parent, marker_network, least_mark, bfloat16=recipe.bfloat16)
    screen = Screen(
        marker=base64.b64encode(marker),
        least_mark=least_mark,
        small_copy=base64.b64encode(copy),
        least_score=trainer.least_score(Network(copy), marker_network, least_mark),
    )
    info = read_info(content, "the fitted model")
    return pack(flatbuffer, info.model_copy(update={"screen": screen}))


class ScreenTrainer:
    """Teaches small networks what one int8 network says of faint sounds, and sets their limits."""

    def __init__(
        self, flatbuffer: bytes, entries: Sequence[Entry], plan: ScreenPlan, folder: Path, seed: int
    ) -> None:
        self._network, self._plan, self._seed = Network(flatbuffer), plan, seed
        taught, self._held_out = draw_pictures(entries, plan.rounds, folder, seed)
        self._rng = np.random.default_rng(seed)
        self._pictures = varied(spliced(taught, self._rng), self._rng)
        self._checkpoints = folder / f"{hashlib.sha256(flatbuffer).hexdigest()[:8]}-{seed}"
        keras.utils.set_random_seed(seed)

    def train_marker(self) -> bytes:
        marking, finished = marker_networks(FRONT_END.shape, self._network.label_count)
        marking.compile(Muon(weight_decay=0.02), [_mark_loss, _imitation_loss])
        batches = map(_with_marks, _lessons(self._pictures, self._network, self._rng))
        self._train("marker", marking, batches, self._plan.marker_steps, learning_rate=0.01)
        return to_int8(finished, self._pictures)

    def train_small_copy(
        self, parent: keras.Model, marker: Network, least_mark: float, *, bfloat16: bool
    ) -> bytes:
        """Return an int8 copy. It learns mostly from pictures with an unsure mark in its rows."""
        pictures = (
            each
            for each in self._pictures
            if least_mark <= marker(each)[:, :COPIED_ROWS].max() < CLEAR_SCORE
            or self._rng.random() < _SHARE_OF_OTHER_PICTURES
        )
        first = np.array([*islice(pictures, _PICTURES_TO_START_A_COPY)])
        copy = small_copy(parent, first, self._rng)
        batches = map(_with_copied_scores, _lessons(pictures, self._network, self._rng))
        with fastest_precision(copy, bfloat16=bfloat16):
            copy.compile(Muon(), _copy_loss)
            self._train("small copy", copy, batches, self._plan.copy_steps, learning_rate=0.002)
        return to_int8(keras.Model(copy.input, ops.sigmoid(copy.output)), pictures)

    def least_mark(self, marker: Network) -> float:
        return self._limit(marker, self._trials())

    def least_score(self, copy: Network, marker: Network, least_mark: float) -> float:
        """Return the copy's limit. A copy that imitates badly gets a low one, and spares little."""
        marked = ((each, marker(each)) for each in self._trials())
        asked = (
            x
            for x, marks in marked
            if marks.max() >= least_mark and may_be_noise(marks, least_mark)
        )
        return min(self._limit(copy, asked), CANDIDATE_SCORE)

    def _trials(self) -> Iterator[Picture]:
        pictures = spliced(self._held_out, np.random.default_rng(self._seed))
        return islice(pictures, _TRIALS_FOR_EACH_ROUND * self._plan.rounds)

    def _limit(self, small: Network, pictures: Iterable[Picture]) -> float:
        """Find the score under which lies the plan's share of the pictures that make an event."""
        heard = (each for each in pictures if self._network(each).max() >= LOWEST_THRESHOLD)
        scores = [small(each).max() for each in heard]
        return float(np.quantile(scores or [0], self._plan.share_lost, method="lower"))

    def _train(
        self,
        name: str,
        network: keras.Model,
        batches: Iterator[Batch],
        steps: int,
        learning_rate: float,
    ) -> None:
        epochs = -(-steps // _STEPS_BETWEEN_CHECKPOINTS)
        train(
            network,
            lambda generators: islice(batches, len(generators)),
            Schedule(
                epochs=epochs,
                steps_per_epoch=steps // epochs,
                learning_rate=learning_rate,
                cosine_decay=True,
            ),
            seed=self._seed,
            checkpoint=self._checkpoints / f"{name} {steps}.npz",
            title=f"Training the screen's {name}",
        )


class _Lessons(NamedTuple):
    pictures: Picture
    scores: ScoreMap
    costs_of_false_marks: NDArray[np.float64]


def _lessons(pictures: Iterator[Picture], network: Network, rng: Generator) -> Iterator[_Lessons]:
    """Yield batches of pictures, with the network's scores.

    Scoring a picture takes about as long as learning from it, so it is shown several times, and
    more often if the network is in doubt about it. A false mark on a loud sound costs little, so
    that the marker leaves any that it does not know to the larger networks.
    """
    recent = deque[tuple[NDArray[np.uint8], ScoreMap, float]](maxlen=_LESSONS_KEPT)
    while True:
        for picture in islice(pictures, _NEW_IN_BATCH if recent else _FIRST_LESSONS):
            is_loud = loud_points(picture) > _MOST_LOUD_POINTS_IN_NOISE
            scores, cost = network(picture), _COST_OF_MARKING_LOUD_SOUND if is_loud else 1
            is_doubtful = _DOUBTFUL_SCORES[0] < scores.max() < _DOUBTFUL_SCORES[1]
            recent += [(np.rint(255 * picture).astype(np.uint8), scores, cost)] * (
                3 if is_doubtful else 1
            )
        chosen = [recent[at] for at in rng.integers(len(recent), size=_BATCH_SIZE)]
        shown, all_scores, costs = map(np.array, zip(*chosen, strict=True))
        yield _Lessons(shown[..., None] / np.float32(255), all_scores, costs)


def _with_marks(lessons: _Lessons) -> Batch:
    """Return the pictures, with the targets of the marker's two losses."""
    best, costs = lessons.scores.max(axis=3), lessons.costs_of_false_marks[:, None, None]
    return lessons.pictures, [np.stack(np.broadcast_arrays(best, costs), axis=3), lessons.scores]


def _with_copied_scores(lessons: _Lessons) -> Batch:
    """Return the pictures, with the scores of their lower rows."""
    scores = lessons.scores[:, :, :COPIED_ROWS].copy()
    # A call across the copy's upper edge may score best in the row above it.
    scores[:, :, -1] = np.maximum(scores[:, :, -1], lessons.scores[:, :, COPIED_ROWS])
    return lessons.pictures, scores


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
    weight = 0.5 + 3 * ops.minimum(ops.max(scores, axis=3, keepdims=True), 0.6)
    return ops.mean(weight * (logits - _logits_of(scores)) ** 2, (1, 2, 3))


def _copy_loss(scores: Any, logits: Any) -> Any:
    """Compare every cell, and the best of each part and of the window. Empty ones count little."""

    def errors(wanted: Any, given: Any) -> Any:
        above_empty = ops.maximum(wanted, ops.stop_gradient(given)) - _logits_of(
            np.float32(EMPTY_SCORE)
        )
        return ops.mean((ops.sigmoid(2 * above_empty) + 0.03) * (given - wanted) ** 2, (1, 2, 3))

    def errors_of_best(size: tuple[int, int]) -> Any:
        return errors(*(ops.max_pool(ops.max(x, axis=3, keepdims=True), size) for x in both))

    both = _logits_of(scores), ops.cast(logits, "float32")
    return 8 * errors(*both) + 2 * errors_of_best((4, 4)) + errors_of_best(logits.shape[1:3]) / 2


def _logits_of(scores: Any) -> Any:
    scores = ops.clip(scores, 0.03, 0.97)
    return ops.log(scores / (1 - scores))
