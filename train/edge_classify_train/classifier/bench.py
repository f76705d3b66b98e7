"""One run of a study: a fixed set of windows and augmented copies, a fit, and a test."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import keras
import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd
from edge_classify_train.augment.protocol import Sample, as_recorded
from edge_classify_train.classifier.objective import as_batch, compile_network
from edge_classify_train.classifier.recipe import Recipe
from edge_classify_train.examples.example import Example
from edge_classify_train.examples.sampler import Sampler
from edge_classify_train.experiments.study import Condition, Figures
from edge_classify_train.fitting.loop import Batch, train
from edge_classify_train.metrics.classification import measure
from edge_classify_train.networks.catalogue import build_network, is_located
from edge_classify_train.networks.choice import NetworkChoice

BEST = "best"
"""As a protocol: the recipe's best protocols in turn."""

ByClass = Mapping[str | None, Sequence[Example]]
"""None is the negative class."""

_CELLS_KEPT_IN_MEMORY = 50_000_000
_ONE_AT_A_TIME = threading.Lock()  # Keras has one seed for a whole process.


@dataclass(frozen=True, slots=True)
class Bench:
    """A condition names a `network`, the most `originals` of each class, the number that each is
    `filled_to` with augmented copies, and their `protocol`."""

    recipe: Recipe
    front_end: FrontEnd
    train: ByClass
    validation: ByClass
    test: ByClass

    @property
    def labels(self) -> list[str]:
        return [label for label in self.train if label]

    def measure(self, condition: Condition, seed: int) -> Figures:
        count, sample = self._training_set(condition, seed)
        schedule = self.recipe.schedule
        steps = schedule.steps_per_epoch or -(-count // schedule.batch_size)
        choice = self.recipe.network.model_copy(update={"name": condition["network"]})
        with _ONE_AT_A_TIME:
            network = _fresh_network(choice, self.front_end.shape, len(self.labels), seed)

            def draw_batch(rng: np.random.Generator) -> Batch:
                indices = rng.integers(count, size=schedule.batch_size).tolist()
                return as_batch(network, self.labels, [sample(index) for index in indices])

            def validation() -> Iterator[Batch]:
                return self._batches(network, self.validation)

            train(
                network,
                draw_batch,
                schedule.model_copy(update={"steps_per_epoch": steps}),
                seed=seed,
                validation=validation if any(self.validation.values()) else None,
                title=None,
            )
            return self._tested(network)

    def _training_set(
        self, condition: Condition, seed: int
    ) -> tuple[int, Callable[[int], tuple[str | None, Sample]]]:
        """Its size, and the function that gives each member, always the same."""
        protocol = str(condition["protocol"])
        augmentations = [
            self.recipe.augmentation.model_copy(update={"protocol": name})
            for name in (self.recipe.studies.best_protocols if protocol == BEST else [protocol])
        ]
        rng = np.random.default_rng(seed)
        members: list[tuple[str | None, Example, bool]] = []
        for label, examples in self.train.items():
            chosen = rng.permutation(len(examples))[: int(condition["originals"])]
            members += [
                (label, examples[chosen[index % len(chosen)]], index >= len(chosen))
                for index in range(max(len(chosen), int(condition["filled_to"])))
            ]
        originals = [example for _, example, is_copy in members if not is_copy]
        backgrounds = Sampler(originals, self.front_end, augmentations[0], seed).background

        @lru_cache(_CELLS_KEPT_IN_MEMORY // (self.front_end.columns * self.front_end.bands))
        def sample(index: int) -> tuple[str | None, Sample]:
            label, example, is_copy = members[index]
            rng = np.random.default_rng([seed, index])
            scene = example.scene(self.front_end, rng)
            if not is_copy:
                return label, as_recorded(scene)
            return label, augmentations[index % len(augmentations)].apply(
                scene, label, rng, backgrounds
            )

        return len(members), sample

    def _batches(self, network: keras.Model, by_class: ByClass) -> Iterator[Batch]:
        rng, size = np.random.default_rng(0), self.recipe.schedule.batch_size
        flat = [(label, example) for label, own in by_class.items() for example in own]
        for first in range(0, len(flat), size):
            drawn = [
                (label, as_recorded(example.scene(self.front_end, rng)))
                for label, example in flat[first : first + size]
            ]
            yield as_batch(network, self.labels, drawn)

    def _tested(self, network: keras.Model) -> Figures:
        classes = [*self.labels, None]
        scores = np.concatenate(
            [_class_scores(network, batch[0]) for batch in self._batches(network, self.test)]
        )
        if None not in self.train:
            scores[:, -1] = 0
        truth = [classes.index(label) for label, own in self.test.items() for _ in own]
        groups = [example.entry.group for own in self.test.values() for example in own]
        names = [str(index) for index in range(len(classes))]
        overall = measure(names, truth, scores.argmax(axis=1), scores, groups, draws=0).overall
        return {name: overall[name].value for name in ("balanced_accuracy", "macro_f1")}


def _class_scores(network: keras.Model, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
    scores: NDArray[np.float32] = np.asarray(network.predict_on_batch(pictures))
    if is_located(network):
        best = scores.max(axis=(1, 2))
        return np.column_stack([best, 1 - best.max(axis=1)])
    return scores


@lru_cache(maxsize=2)
def _compiled(choice: NetworkChoice, shape: tuple[int, int], label_count: int) -> keras.Model:
    network = build_network(choice, shape, label_count)
    compile_network(network)
    return network


def _fresh_network(
    choice: NetworkChoice, shape: tuple[int, int], label_count: int, seed: int
) -> keras.Model:
    """New values in a network that is already compiled, as compiling can outlast a small run."""
    network = _compiled(choice, shape, label_count)
    keras.utils.set_random_seed(seed)
    fresh = build_network(choice, shape, label_count)
    for used, new in zip(network.layers, fresh.layers, strict=True):
        for variable, value in zip(used.variables, new.variables, strict=True):
            variable.assign(value)
    for variable in network.optimizer.variables:
        variable.assign(np.zeros(variable.shape, variable.dtype))
    return network
