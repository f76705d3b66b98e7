"""Fitting the dense layers on a frozen backbone and then, if asked, tuning the whole network."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.views import CAPTION_CELLS
from edge_classify_train.fitting.loop import Batch, History, train
from edge_classify_train.fitting.schedule import Schedule
from edge_classify_train.sonotypes.backbones import build_backbone, quickened
from edge_classify_train.sonotypes.embedding import Embedder, frozen
from edge_classify_train.sonotypes.examples import Example
from edge_classify_train.sonotypes.head import build_head, joined, solve_linear
from edge_classify_train.sonotypes.lessons import Lesson
from edge_classify_train.sonotypes.recipe import Recipe

_STEPS_IN_EPOCH = 10
_SMOOTHING = 0.02


@dataclass(frozen=True, slots=True)
class Classifier:
    lesson: Lesson
    embedder: Embedder
    head: keras.Model
    history: History

    def scores(self, views: Iterable[Picture]) -> NDArray[np.float32]:
        """By view and class."""
        return np.asarray(self.head(list(self.embedder(views))))

    def best_scores(self, examples: Sequence[Example]) -> NDArray[np.float32]:
        """By example and label, the highest over the example's sounds, as the detector takes it."""
        views = (self.lesson.plain(sound) for each in examples for sound in each.sounds)
        starts = np.cumsum([0, *(len(each.sounds) for each in examples[:-1])])
        best: NDArray[np.float32] = np.maximum.reduceat(self.scores(views), starts)
        return best[:, : len(self.lesson.labels)]

    def network(self) -> keras.Model:
        """From a view to the scores of the labels alone."""
        whole = joined(self.embedder.backbone, self.head)
        return keras.Model(whole.input, whole.output[:, : len(self.lesson.labels)])


def rehearse(
    lesson: Lesson, validation: Sequence[Example], embedder: Embedder, recipe: Recipe, seed: int
) -> Classifier:
    """Fit the dense layers for as long as that helps on the validation examples."""
    sounds = [(each.label, sound) for each in validation for sound in each.sounds]
    features = embedder(lesson.plain(sound) for _, sound in sounds)
    targets = _one_hot([lesson.classes.index(label) for label, _ in sounds], lesson)
    return _fit_head(lesson, embedder, recipe, seed, [(list(features), targets)])


def learn(
    lesson: Lesson,
    recipe: Recipe,
    seed: int,
    *,
    embedder: Embedder | None = None,
    rehearsal: Classifier | None = None,
    checkpoint: Path | None = None,
) -> Classifier:
    """Learn from every example. With a `checkpoint`, tuning shows its progress and can resume."""
    if not recipe.transfer:
        return _tune(None, lesson, recipe, seed, checkpoint)
    embedder = embedder or frozen(recipe.backbone, lesson.front_end, recipe.weights)
    # Where nothing could be spared to say when to stop, stop at the first chance.
    epochs = min(recipe.schedule.epochs, recipe.schedule.patience or recipe.schedule.epochs)
    epochs = rehearsal.history.best_epoch if rehearsal else epochs
    schedule = recipe.schedule.model_copy(update={"epochs": epochs})
    fitted = _fit_head(lesson, embedder, recipe.model_copy(update={"schedule": schedule}), seed)
    return _tune(fitted.head, lesson, recipe, seed, checkpoint) if recipe.tuning else fitted


def _one_hot(indices: Sequence[int], lesson: Lesson) -> NDArray[np.float32]:
    return np.eye(len(lesson.classes), dtype=np.float32)[list(indices)]


def _chances(indices: Sequence[int], lesson: Lesson) -> NDArray[np.float64]:
    """For each view, so that each class gets its share."""
    chances: NDArray[np.float64] = (lesson.shares / np.bincount(indices))[list(indices)]
    return chances


def _train(
    network: keras.Model,
    draw_batch: Callable[[Generator], Batch],
    schedule: Schedule,
    seed: int,
    validation: Sequence[Batch] = (),
    checkpoint: Path | None = None,
) -> History:
    loss = keras.losses.CategoricalCrossentropy(label_smoothing=_SMOOTHING)
    network.compile(keras.optimizers.Adam(), loss)
    steps = schedule.steps_per_epoch or _STEPS_IN_EPOCH
    return train(
        network,
        draw_batch,
        schedule.model_copy(update={"steps_per_epoch": steps}),
        seed=seed,
        validation=(lambda: validation) if validation else None,
        checkpoint=checkpoint,
        title="Tuning" if checkpoint else None,
    )


def _fit_head(
    lesson: Lesson, embedder: Embedder, recipe: Recipe, seed: int, validation: Sequence[Batch] = ()
) -> Classifier:
    schedule, indices = recipe.schedule, []

    def noted(index: int, view: Picture) -> Picture:
        indices.append(index)
        return view

    features = embedder(noted(*each) for each in lesson.fixed_views(recipe.copies))
    targets, chances = _one_hot(indices, lesson), _chances(indices, lesson)
    keras.utils.set_random_seed(seed)
    head = build_head(features, len(lesson.classes), recipe.dense_units, recipe.dropout)
    solve_linear(head, features, targets, chances)

    def draw_batch(rng: Generator) -> Batch:
        chosen = rng.choice(len(targets), schedule.batch_size, p=chances)
        return [each[chosen] for each in features], targets[chosen]

    return Classifier(lesson, embedder, head, _train(head, draw_batch, schedule, seed, validation))


def _tune(
    head: keras.Model | None,
    lesson: Lesson,
    recipe: Recipe,
    seed: int,
    checkpoint: Path | None,
) -> Classifier:
    schedule = recipe.tuning
    assert schedule is not None
    draw = _from_teacher(lesson, recipe, seed) if recipe.teacher else _from_labels(lesson)
    keras.utils.set_random_seed(seed)
    shape = lesson.front_end.shape
    backbone = build_backbone(
        recipe.backbone, shape, transfer=recipe.transfer, weights=recipe.weights
    )
    if head is None:
        # A random backbone has no features yet to take a centre and scale from.
        width = backbone.output_shape[-1]
        blank = np.zeros((1, width), np.float32), np.full((1, CAPTION_CELLS), 0.5, np.float32)
        head = build_head(blank, len(lesson.classes), recipe.dense_units, recipe.dropout)
    else:
        head.trainable = True
        _keep_statistics(backbone)

    def draw_batch(rng: Generator) -> Batch:
        views, targets = zip(*(draw(rng) for _ in range(schedule.batch_size)), strict=True)
        return np.stack(views)[..., None], np.stack(targets)

    history = _train(
        joined(quickened(backbone), head), draw_batch, schedule, seed, checkpoint=checkpoint
    )
    return Classifier(lesson, Embedder(backbone), head, history)


def _keep_statistics(network: keras.Model) -> None:
    """So few examples would only spoil what batch normalisation has learned."""
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            _keep_statistics(layer)
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False


_Draw = Callable[[Generator], tuple[Picture, NDArray[np.float32]]]


def _from_labels(lesson: Lesson) -> _Draw:
    def draw(rng: Generator) -> tuple[Picture, NDArray[np.float32]]:
        index, view = lesson.draw(rng)
        return view, _one_hot([index], lesson)[0]

    return draw


def _from_teacher(lesson: Lesson, recipe: Recipe, seed: int) -> _Draw:
    """The teacher is too slow to follow fresh views, so it scores a fixed stock of them."""
    settings = {"backbone": recipe.teacher, "weights": recipe.teacher_weights}
    large = recipe.model_copy(update=settings | {"transfer": True, "teacher": None, "tuning": None})
    stock = list(lesson.fixed_views(recipe.copies))
    scores = learn(lesson, large, seed).scores(view for _, view in stock)
    chances = _chances([index for index, _ in stock], lesson)

    def draw(rng: Generator) -> tuple[Picture, NDArray[np.float32]]:
        chosen = int(rng.choice(len(stock), p=chances))
        return stock[chosen][1], scores[chosen]

    return draw
