"""Fitting a classifier on a frozen backbone and then, if asked, tuning the whole network."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.views import CAPTION_CELLS
from edge_classify_quantize.agreement import Scorer
from edge_classify_train.console import console, with_progress
from edge_classify_train.dataset.dataset import Dataset
from edge_classify_train.dataset.labelled_sounds import LabelledSound, labelled_sounds
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.evaluation.metrics import Metrics, measure
from edge_classify_train.networks.backbones import build_backbone
from edge_classify_train.networks.catalogue import for_export
from edge_classify_train.networks.embedding import Embedder
from edge_classify_train.networks.emphasis import emphasis_of
from edge_classify_train.networks.fused import with_fused_batch_norm
from edge_classify_train.networks.head import (
    build_head,
    left_out_scores,
    set_linear,
    weighted_features,
    with_head,
)
from edge_classify_train.networks.ridge import regress
from edge_classify_train.training.job import Job
from edge_classify_train.training.left_out import LeftOutScores
from edge_classify_train.training.loop import Batch, History, train
from edge_classify_train.training.named_windows import presence_in
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.schedule import Schedule
from edge_classify_train.training.training_views import TrainingViews
from edge_classify_train.training.validation import DEFAULT_THRESHOLD, calibration_pictures

_STEPS_IN_EPOCH = 10
_LABEL_SMOOTHING = 0.02
_DrawBatch = Callable[[int, Generator], Batch]


@dataclass
class Embedders:
    """Gives the frozen backbone that a recipe names, and builds each only once.

    It runs in int8, so that the head learns from the features that it will get in use. Otherwise
    ResNet50 loses several points when it is quantized.
    """

    calibration: Sampler
    seed: int
    _made: dict[object, Embedder] = field(default_factory=dict)

    def __call__(self, recipe: Recipe) -> Embedder:
        assert recipe.backbone
        if (key := (recipe.backbone, recipe.weights)) not in self._made:
            front_end = self.calibration.front_end
            backbone = build_backbone(recipe.backbone, front_end, weights=recipe.weights)
            self._made[key] = Embedder(backbone, calibration_pictures(self.calibration, self.seed))
        return self._made[key]


@dataclass(frozen=True, slots=True)
class Classifier:
    views: TrainingViews
    embedder: Embedder
    head: keras.Model
    history: History
    left_out: LeftOutScores | None = None
    """Known only where the head is linear and the backbone frozen."""

    def scores(self, views: Iterable[Picture]) -> NDArray[np.float32]:
        """By view and class."""
        return np.asarray(self.head(list(self.embedder(views))))

    def threshold(self, recipe: Recipe) -> float:
        return (
            self.left_out.threshold(recipe.false_alarm_rate) if self.left_out else DEFAULT_THRESHOLD
        )

    def test(self, sounds: Sequence[LabelledSound]) -> Metrics:
        """A sound's score is the highest of its windows, as the detector takes it."""
        labels, front_end = self.views.labels, self.views.front_end
        scores = self.scores(x.shown(front_end) for each in sounds for x in each.windows)
        starts = np.cumsum([0, *(len(each.windows) for each in sounds[:-1])])
        best = np.maximum.reduceat(scores, starts)[:, : len(labels)]
        truth = [labels.index(each.label) for each in sounds]
        return measure(labels, truth, best.argmax(axis=1), best, [each.group for each in sounds])


class BackboneFit(NamedTuple):
    network: keras.Model
    history: History
    """That of any trained layers."""
    threshold: float
    learned_scores: Scorer
    """The model file must match these, and not the float network's: a frozen backbone is already
    in int8 when the head and the threshold are learned."""
    threshold_summary: list[str]
    """Empty if the threshold was not chosen from examples left out."""


def fit_on_backbone(job: Job, recipe: Recipe, dataset: Dataset, training: Sampler) -> BackboneFit:
    console.print(f"Loading {recipe.backbone}.")
    embedder_for = Embedders(training, job.seed)
    sounds = labelled_sounds(training.examples, recipe.max_examples, job.seed)
    first = None
    if recipe.dense_units and recipe.transfer:
        first = _validated_history(sounds, dataset, training, recipe, embedder_for)
    console.print(
        f"Learning from all {len(sounds)} examples, at most {recipe.max_examples} a class."
    )
    views = views_of(sounds, training, recipe, embedder_for)
    checkpoint = job.checkpoint(dataset.fingerprint, recipe)
    epochs = first.best_epoch if first else None
    last = learn(views, embedder_for, recipe, job.seed, epochs, checkpoint)
    threshold, summary = last.threshold(recipe), []
    if last.left_out and not all(map(recipe.threshold_of, views.labels)):
        summary = last.left_out.summary(threshold, recipe.false_alarm_rate)
        console.print("", *summary, "", sep="\n")
    network = for_export(with_head(last.embedder.backbone, last.head))
    history = first if first and not recipe.tuning else last.history
    return BackboneFit(network, history, threshold, lambda x: last.scores(x)[:, :-1], summary)


def _validated_history(
    sounds: Sequence[LabelledSound],
    dataset: Dataset,
    training: Sampler,
    recipe: Recipe,
    embedder_for: Embedders,
) -> History | None:
    """Train the dense layers without the validation groups, to learn when to stop."""
    held_groups = {entry.group for entry in dataset.split.validation}
    kept = [each for each in sounds if each.group not in held_groups]
    views = views_of(kept, training, recipe, embedder_for)
    held = [each for each in sounds if each.group in held_groups and each.label in views.labels]
    if not held:
        return None
    console.print(f"Learning without the {len(held)} validation examples.")
    first = _fit_head(views, embedder_for(recipe), recipe, embedder_for.seed, recipe.schedule, held)
    if len(views.labels) > 1:
        console.print(
            f"Balanced accuracy on them: {first.test(held).overall['balanced_accuracy']}. "
            "This is a guide and not a test, as they also decide when to stop."
        )
    return first.history


def views_of(
    sounds: Sequence[LabelledSound], sampler: Sampler, recipe: Recipe, embedder_for: Embedders
) -> TrainingViews:
    """What to learn from. With pretrained weights, long clips are narrowed to their sound."""
    if not recipe.transfer:
        return TrainingViews(sounds, sampler, recipe)
    presence = presence_in(sounds, embedder_for(recipe), sampler.front_end)
    return TrainingViews(sounds, sampler, recipe, presence)


def learn(
    views: TrainingViews,
    embedder_for: Embedders,
    recipe: Recipe,
    seed: int,
    epochs: int | None = None,
    checkpoint: Path | None = None,
) -> Classifier:
    """Fit the head for so many epochs and then, if the recipe asks, tune the whole network.

    With a `checkpoint`, tuning shows its progress and can resume.
    """
    head = None
    if recipe.transfer:
        # If no validation chose `epochs`, stop as soon as early stopping could have.
        most = recipe.schedule.epochs
        epochs = epochs or min(most, recipe.schedule.patience or most)
        schedule = recipe.schedule.model_copy(update={"epochs": epochs})
        fitted = _fit_head(views, embedder_for(recipe), recipe, seed, schedule)
        if not recipe.tuning:
            return fitted
        head = fitted.head
    return _tune(head, views, embedder_for, recipe, seed, checkpoint)


def _fit_head(
    views: TrainingViews,
    embedder: Embedder,
    recipe: Recipe,
    seed: int,
    schedule: Schedule,
    held: Sequence[LabelledSound] = (),
) -> Classifier:
    features = embedder(with_progress("Describing the examples", views.fixed(), len(views.chances)))
    keras.utils.set_random_seed(seed)
    head = build_head(features, len(views.labels) + 1, recipe.dense_units, recipe.dropout)
    real, targets = slice(views.real_count), views.fixed_targets
    of_labels = targets[:, :-1] * views.weights[:, None]
    emphasis = emphasis_of(features[0][real], of_labels[real], views.folds[real])
    linear = regress(weighted_features(features, emphasis), targets, views.weights, views.folds)
    set_linear(head, linear, emphasis)
    if not recipe.dense_units:
        left_out = LeftOutScores.of(views, left_out_scores(linear))
        return Classifier(views, embedder, head, History(), left_out)

    def draw_batch(size: int, rng: Generator) -> Batch:
        chosen = rng.choice(len(views.chances), size, p=views.chances)
        return [each[chosen] for each in features], views.fixed_targets[chosen]

    validation: list[Batch] = []
    if windows := [(each.label, window) for each in held for window in each.windows]:
        shown = embedder(window.shown(views.front_end) for _, window in windows)
        targets = np.vstack([views.targets(label, np.ones(1)) for label, _ in windows])
        validation = [(list(shown), targets)]
    return Classifier(views, embedder, head, _train(head, draw_batch, schedule, seed, validation))


def _tune(
    head: keras.Model | None,
    views: TrainingViews,
    embedder_for: Embedders,
    recipe: Recipe,
    seed: int,
    checkpoint: Path | None,
) -> Classifier:
    schedule = recipe.tuning
    assert schedule and recipe.backbone
    draw: _DrawBatch = views.fresh_batch
    if recipe.teacher:
        draw = _teacher_batches(views, embedder_for, recipe, seed)
    keras.utils.set_random_seed(seed)
    backbone = build_backbone(
        recipe.backbone, views.front_end, transfer=recipe.transfer, weights=recipe.weights
    )
    if head is None:
        # A random backbone has no features yet to take a centre and scale from.
        embedding = np.zeros(backbone.output_shape[1:], np.float16)
        blank = embedding, np.full((1, CAPTION_CELLS), 0.5, np.float32)
        head = build_head(blank, len(views.labels) + 1, recipe.dense_units, recipe.dropout)
    else:
        head.trainable = True
        _freeze_batch_norm(backbone)
    network = with_head(with_fused_batch_norm(backbone), head)
    history = _train(network, draw, schedule, seed, checkpoint=checkpoint)
    return Classifier(views, Embedder(backbone), head, history)


def _teacher_batches(
    views: TrainingViews, embedder_for: Embedders, recipe: Recipe, seed: int
) -> _DrawBatch:
    """Fixed views with the teacher's scores as targets. It is too slow to score fresh views."""
    settings = {"backbone": recipe.teacher, "weights": recipe.teacher_weights}
    large = recipe.model_copy(update=settings | {"transfer": True, "teacher": None, "tuning": None})
    pictures = list(views.fixed())
    scores = learn(views, embedder_for, large, seed).scores(pictures)

    def draw_batch(size: int, rng: Generator) -> Batch:
        chosen = rng.choice(len(pictures), size, p=views.chances)
        return np.stack([pictures[index] for index in chosen])[..., None], scores[chosen]

    return draw_batch


def _freeze_batch_norm(network: keras.Model) -> None:
    """Keep the pretrained means and variances, which a few examples would spoil."""
    for layer in network.layers:
        if isinstance(layer, keras.Model):
            _freeze_batch_norm(layer)
        elif isinstance(layer, keras.layers.BatchNormalization):
            layer.trainable = False


def _train(
    network: keras.Model,
    draw_batch: _DrawBatch,
    schedule: Schedule,
    seed: int,
    validation: Sequence[Batch] = (),
    checkpoint: Path | None = None,
) -> History:
    network.compile("adam", keras.losses.CategoricalCrossentropy(label_smoothing=_LABEL_SMOOTHING))
    return train(
        network,
        partial(map, partial(draw_batch, schedule.batch_size)),
        schedule.with_default_steps(_STEPS_IN_EPOCH),
        seed=seed,
        validation=(lambda: validation) if validation else None,
        checkpoint=checkpoint,
        title="Tuning" if checkpoint else None,
    )
