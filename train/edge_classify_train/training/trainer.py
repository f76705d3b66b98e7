"""Training a whole network on a sampler's windows, on any Keras backend."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify_quantize.prediction import in_batches, predict
from edge_classify_train.augment.sample import Sample
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.dataset.targets import WHITE, Arrays, Encoder, draw_arrays
from edge_classify_train.networks.catalogue import scores_each_cell
from edge_classify_train.networks.fused import with_fused_batch_norm
from edge_classify_train.networks.precision import fastest_precision
from edge_classify_train.networks.slim import slim_conv10
from edge_classify_train.processes import mapper
from edge_classify_train.training.batches import Batches
from edge_classify_train.training.loop import Batch, History, train
from edge_classify_train.training.losses import accuracy, located_loss, species_loss, with_teacher
from edge_classify_train.training.muon import Muon
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.schedule import Schedule

_WEIGHT_DECAY = 0.03
_CONFUSION = 0.25


class Trainer:
    """A network, compiled with its losses. Training it changes the network's own weights."""

    def __init__(self, network: keras.Model, labels: Sequence[str], recipe: Recipe) -> None:
        self.network, self._recipe = network, recipe
        located = scores_each_cell(network)
        self.encoder = Encoder(labels, network.outputs[0].shape[1:3] if located else None)
        self._with_species = len(network.outputs) > 1
        levels = keras.Input(network.input_shape[1:], dtype="uint8")
        pictures = keras.layers.Rescaling(1 / WHITE)(levels)
        if not located:
            self.model = self._scoring = keras.Model(levels, network(pictures))
            self.model.compile("adam", "categorical_crossentropy", metrics=["accuracy"])
            return
        # Keras logs the second loss under this model's name.
        outputs = _logits_of(network, pictures, "species")
        self._scoring = keras.Model(levels, outputs[0])
        optimizer = Muon(weight_decay=_WEIGHT_DECAY, global_clipnorm=10)
        # Two species may be too alike to tell apart. At a high cost, neither would be reported.
        confusion_weight = recipe.false_alarm_weight if recipe.synthetic.shares else _CONFUSION
        loss = located_loss(recipe.false_alarm_weight, confusion_weight)
        if recipe.teacher_width:
            wide = slim_conv10(network.input_shape[1:3], len(labels), recipe.teacher_width)
            both = [outputs[0], *_logits_of(wide, pictures, "teacher")]
            outputs[0] = keras.layers.Concatenate(name="labels")(both)
            loss = with_teacher(loss)
        if self._with_species:
            self.model = keras.Model(levels, outputs)
            self.model.compile(optimizer, [loss, species_loss], [1, recipe.species_weight])
        else:
            self.model = keras.Model(levels, outputs[0])
            self.model.compile(optimizer, loss, metrics=[] if recipe.teacher_width else [accuracy])

    def train(
        self,
        sampler: Sampler,
        schedule: Schedule,
        seed: int,
        validation: Iterable[Sample] | None = None,
        checkpoint: Path | None = None,
        title: str | None = "Training",
    ) -> History:
        recipe = self._recipe
        batches = Batches(self.scores, schedule.batch_size, recipe.hard_share, recipe.reuse)
        draw = partial(draw_arrays, sampler, self.encoder, batches.draw_size)
        with mapper(draw, recipe.workers) as draw_each, self.precision():

            def draw_epoch(rngs: Sequence[Generator]) -> Iterator[Batch]:
                own = rngs[0].spawn(1)[0]
                return map(self.batch, batches.of_epoch(draw_each(rngs), own))

            return train(
                self.model,
                draw_epoch,
                schedule,
                seed=seed,
                validation=None if validation is None else partial(self.in_batches, validation),
                checkpoint=checkpoint,
                title=title,
            )

    def precision(self) -> AbstractContextManager[None]:
        """Train in bfloat16 if the recipe allows it and the processor is made for it."""
        return fastest_precision(self.model, bfloat16=self._recipe.bfloat16)

    def batch(self, arrays: Arrays) -> Batch:
        targets = arrays.targets.astype(np.float32)
        return arrays.pictures, [targets, arrays.species] if self._with_species else targets

    def in_batches(self, samples: Iterable[Sample]) -> Iterator[Batch]:
        for some in in_batches(samples, self._recipe.schedule.batch_size):
            yield self.batch(self.encoder(some))

    def scores(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """A softmax's chances, or else each cell's logits."""
        return predict(self._scoring, pictures)


def _logits_of(network: keras.Model, pictures: Any, name: str) -> list[Any]:
    """Each cell's logits, and its features if the network gives them."""
    outputs = [network.get_layer("logits").output, *network.outputs[1:]]
    inner = with_fused_batch_norm(keras.Model(network.input, outputs, name=name))
    return list(keras.tree.flatten(inner(pictures)))
