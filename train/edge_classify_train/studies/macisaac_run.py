"""One run of MacIsaac et al.'s studies: a fixed set of windows and copies, a fit, and a test."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

import keras
import numpy as np
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd
from edge_classify_train.augment.sample import Sample, as_recorded
from edge_classify_train.augment.scene import Scene
from edge_classify_train.dataset.cache import Piece
from edge_classify_train.dataset.example import Example
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.dataset.synthetic import SyntheticSpecies
from edge_classify_train.evaluation.metrics import measure
from edge_classify_train.networks.catalogue import build_network
from edge_classify_train.studies.study import Condition, Figures
from edge_classify_train.training.loop import Batch, train
from edge_classify_train.training.recipe import Recipe
from edge_classify_train.training.trainer import Trainer

BEST = "best"
"""As a protocol: the recipe's best protocols in turn."""

ByClass = Mapping[str | None, Sequence[Example]]
"""None is the negative class."""

_POINTS_KEPT_IN_MEMORY = 25_000_000
_compiled: dict[tuple[object, ...], Trainer] = {}


@dataclass(frozen=True, slots=True)
class MacIsaacRuns:
    """A condition names a `network`, the most `originals` of each class, the number that each is
    `filled_to` with augmented copies, and their `protocol`."""

    recipe: Recipe
    front_end: FrontEnd
    synthetic: Sequence[SyntheticSpecies]
    train: ByClass
    """Only its classes are validated and tested."""
    validation: ByClass
    test: ByClass
    _scenes: dict[tuple[Piece, int], Scene] = field(default_factory=dict)

    def measure(self, condition: Condition, seed: int) -> Figures:
        count, sample = self._training_set(condition, seed)
        schedule = self.recipe.schedule
        trainer = self._fresh_trainer(str(condition["network"]), seed)

        def draw_batch(rng: Generator) -> Batch:
            indices = rng.integers(count, size=schedule.batch_size).tolist()
            return trainer.batch(trainer.encoder([sample(index) for index in indices]))

        held = self._of_own_classes(self.validation)
        with trainer.precision():
            train(
                trainer.model,
                partial(map, draw_batch),
                schedule.with_default_steps(math.ceil(count / schedule.batch_size)),
                seed=seed,
                validation=(lambda: self._batches(trainer, held)) if held else None,
                title=None,
            )
        return self._test(trainer)

    def _training_set(self, condition: Condition, seed: int) -> tuple[int, Callable[[int], Sample]]:
        """The set's size, and a function that gives the same sample for an index every time."""
        protocol = str(condition["protocol"])
        augmentations = [
            self.recipe.augmentation.model_copy(update={"protocol": name})
            for name in (self.recipe.studies.best_protocols if protocol == BEST else [protocol])
        ]
        rng = np.random.default_rng(seed)
        members: list[tuple[Example, bool]] = []
        for examples in self.train.values():
            chosen = rng.permutation(len(examples))[: int(condition["originals"])]
            members += [
                (examples[chosen[index % len(chosen)]], index >= len(chosen))
                for index in range(max(len(chosen), int(condition["filled_to"])))
            ]
        originals = [example for example, is_copy in members if not is_copy]
        sampler = Sampler(originals, self.synthetic, self.front_end, augmentations[0])

        @lru_cache(self._windows_kept)
        def sample(index: int) -> Sample:
            example, is_copy = members[index]
            if not is_copy:
                return as_recorded(self._scene(example), example.target)
            rng = np.random.default_rng([seed, index])
            augmentation = augmentations[index % len(augmentations)]
            return augmentation.apply(self._scene(example), example.target, rng, sampler)

        return len(members), sample

    @property
    def _windows_kept(self) -> int:
        return _POINTS_KEPT_IN_MEMORY // math.prod(self.front_end.shape)

    def _scene(self, example: Example) -> Scene:
        """Kept from run to run, as reading a window takes as long as learning from it."""
        place = example.piece, example.first_column
        if (scene := self._scenes.get(place)) is None:
            scene = example.scene(self.front_end, np.random.default_rng(0))
            if len(self._scenes) < self._windows_kept:
                self._scenes[place] = scene
        return scene

    def _of_own_classes(self, by_class: ByClass) -> list[Example]:
        return [example for label in self.train for example in by_class.get(label, [])]

    def _batches(self, trainer: Trainer, examples: list[Example]) -> Iterator[Batch]:
        return trainer.in_batches(as_recorded(self._scene(each), each.target) for each in examples)

    def _test(self, trainer: Trainer) -> Figures:
        classes, examples = [*trainer.encoder.labels, None], self._of_own_classes(self.test)
        batches = self._batches(trainer, examples)
        scores = np.concatenate([trainer.scores(batch[0]) for batch in batches])
        if trainer.encoder.cells:  # Logits, by cell. The negative class wins where all are below 0.
            scores = np.pad(scores.max(axis=(1, 2)), [(0, 0), (0, 1)])
        if None not in self.train:
            scores[:, -1] = scores.min() - 1
        truth = [classes.index(example.target) for example in examples]
        groups = [example.entry.group for example in examples]
        names = [str(index) for index in range(len(classes))]
        overall = measure(names, truth, scores.argmax(axis=1), scores, groups, draws=0).overall
        return {name: overall[name].value for name in ("balanced_accuracy", "macro_f1")}

    def _fresh_trainer(self, network: str, seed: int) -> Trainer:
        """A trainer with random weights. It is reused, as compiling may take longer than a run."""
        labels = tuple(label for label in self.train if label)
        choice = self.recipe.network.model_copy(update={"name": network})
        build = partial(build_network, choice, self.front_end.shape, len(labels))
        key = network, labels, self.front_end, self.recipe.model_dump_json()
        if key not in _compiled:
            _compiled.clear()
            _compiled[key] = Trainer(build(), labels, self.recipe)
        trainer = _compiled[key]
        keras.utils.set_random_seed(seed)
        for used, new in zip(trainer.network.layers, build().layers, strict=True):
            for variable, value in zip(used.variables, new.variables, strict=True):
                variable.assign(value)
        for variable in trainer.model.optimizer.variables:
            variable.assign(np.zeros(variable.shape, variable.dtype))
        return trainer
