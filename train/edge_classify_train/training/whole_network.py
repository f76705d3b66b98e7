"""Fitting a whole network: from pretrained weights or a rehearsal, then on the real examples."""

from collections.abc import Iterable
from pathlib import Path

import keras
import numpy as np

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.model import Model
from edge_classify_train.augment.sample import Sample
from edge_classify_train.console import console
from edge_classify_train.dataset.dataset import Dataset
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.networks.catalogue import build_network, for_export
from edge_classify_train.networks.choice import NetworkChoice
from edge_classify_train.networks.weights import BUNDLED_WEIGHTS, load_weights, save_weights
from edge_classify_train.training.inputs import groups_of_classes, sampler_of
from edge_classify_train.training.job import Job
from edge_classify_train.training.loop import History
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.schedule import Schedule
from edge_classify_train.training.trainer import Trainer

_KEPT_BLOCKS = "block1", "block2", "block3"  # A small library would only make them forget.
_STEPS_FOR_EACH_CLASS = 5
_STEPS_AT_LEAST = 25, 80  # However few or many the classes.


def fit_whole_network(
    job: Job,
    recipe: Recipe,
    dataset: Dataset,
    training: Sampler,
    validation: Iterable[Sample] | None,
) -> tuple[keras.Model, History]:
    keras.utils.set_random_seed(job.seed)
    trainer = Trainer(starting_network(recipe, dataset), dataset.labels, recipe)
    if recipe.rehearsal:
        # No real sound enters here, so that tests which leave sources out can share the result.
        synthetic = sampler_of([], training.synthetic, recipe, dataset)
        checkpoint = job.checkpoint("rehearsal", recipe)
        schedule = _with_steps(recipe.rehearsal, dataset)
        trainer.train(synthetic, schedule, job.seed + 1, None, checkpoint, "Rehearsing")
        if recipe.keep_weights:
            save_weights(trainer.network, job.out.with_suffix(".rehearsed.npz"))
    checkpoint = job.checkpoint(dataset.fingerprint, recipe)
    schedule = _with_steps(recipe.schedule, dataset)
    history = trainer.train(training, schedule, job.seed, validation, checkpoint)
    if recipe.keep_weights:
        save_weights(trainer.network, job.out.with_suffix(".npz"))
    return for_export(trainer.network), history


def starting_network(recipe: Recipe, dataset: Dataset) -> keras.Model:
    """With the bundled model's weights, where it has the same network and front end."""
    shape, label_count = dataset.front_end.shape, len(dataset.labels)
    network = build_network(recipe.network, shape, label_count, features=recipe.species_weight > 0)
    is_like_bundled = (recipe.network, dataset.front_end) == (NetworkChoice(), FrontEnd())
    if recipe.weights or (recipe.transfer and is_like_bundled):
        console.print(f"Starting from {recipe.weights or 'the bundled model'}.")
        path = recipe.weights or BUNDLED_WEIGHTS
        if recipe.synthetic.shares:
            load_weights(network, path)
        else:
            load_weights(network, path, skipped={"logits"})
            if is_like_bundled:
                _start_from_groups(network, path, dataset)
    return network


def _start_from_groups(network: keras.Model, path: Path, dataset: Dataset) -> None:
    """Start each class as its animal group, and freeze the early blocks.

    What keeps bats out of rodents then need not be learned anew.
    """
    with np.load(path) as saved:
        if "features/kernel" not in saved:  # Then its labels were a user's own, and no groups.
            return
        of_groups = saved["logits/kernel"], saved["logits/bias"]
    order, logits = Model.load().info.labels, network.get_layer("logits")
    weights = logits.get_weights()
    for at, group in enumerate(groups_of_classes(dataset.split.train, dataset.labels)):
        for own, known in zip(weights, of_groups, strict=True) if group in order else ():
            own[..., at] = known[..., order.index(group)]
    logits.set_weights(weights)
    for layer in network.layers:
        layer.trainable = not layer.name.startswith(_KEPT_BLOCKS)


def _with_steps(schedule: Schedule, dataset: Dataset) -> Schedule:
    """An epoch is one pass over the windows, but long enough to learn from a small library."""
    least = int(np.clip(_STEPS_FOR_EACH_CLASS * (len(dataset.labels) + 1), *_STEPS_AT_LEAST))
    return schedule.with_default_steps(max(least, len(dataset.train) // schedule.batch_size))
