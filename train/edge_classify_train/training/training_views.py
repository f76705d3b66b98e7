"""What the layers on a backbone learn from: views of the examples, and of synthetic background."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.names import NOISE, is_negative
from edge_classify_train.dataset.example import Example
from edge_classify_train.dataset.labelled_sounds import LabelledSound
from edge_classify_train.dataset.sampler import Sampler, Source
from edge_classify_train.dataset.synthetic import SyntheticSpecies
from edge_classify_train.training.loop import Batch
from edge_classify_train.training.named_windows import Presence, folds_of, weights_of
from edge_classify_train.training.recipe import Recipe

_PLENTY = 20  # Examples in a class. A larger one gets fewer copies of each.


class TrainingViews:
    """The fixed views: those of each example in turn, and then those of synthetic background.

    The negative class comes after the labels. It is for the user's noise, for synthetic sound, and
    for windows in so far as they lack their clip's sound. An example's views are the same in every
    run, so that studies embed them once.
    """

    def __init__(
        self,
        sounds: Sequence[LabelledSound],
        sampler: Sampler,
        recipe: Recipe,
        presence: Sequence[Presence] | None = None,
    ) -> None:
        self.front_end, self._sounds = sampler.front_end, sounds
        presence = presence or [np.ones(len(each.windows)) for each in sounds]
        sizes = Counter(each.label for each in sounds)
        self.labels = tuple(sorted(label for label in sizes if not is_negative(label)))
        self._sampler = replace(
            sampler, examples=_backgrounds(sounds, presence), augmentation=recipe.effects
        )
        self._synthetic, rng = replace(sampler, examples=[]), np.random.default_rng(0)
        synthetic = [self._synthetic.draw_source(None, rng) for _ in range(recipe.backgrounds)]
        self._counts = [_view_count(each, sizes[each.label], recipe) for each in sounds]
        self._sources: list[Source] = []
        targets, weights, mean_size = [], [], len(sounds) / len(sizes)
        for sound, own, count in zip(sounds, presence, self._counts, strict=True):
            windows = np.arange(count) % len(own)
            self._sources += [sound.windows[index] for index in windows]
            targets.append(self.targets(sound.label, own[windows]))
            shared = weights_of(own) / np.bincount(windows)
            weights.append(shared[windows] * mean_size / sizes[sound.label])
        self.real_count = len(self._sources)
        self._sources += synthetic
        each_synthetic = recipe.background_weight * mean_size / len(synthetic)
        self.fixed_targets = np.vstack([*targets, self.targets(NOISE, np.ones(len(synthetic)))])
        self.weights = np.concatenate([*weights, np.full(len(synthetic), each_synthetic)])
        self.chances = self.weights / self.weights.sum()
        # For each view of an example, the example's place among the sounds.
        self.examples = np.repeat(range(len(sounds)), self._counts)
        species = [x.number if isinstance(x, SyntheticSpecies) else -1 for x in synthetic]
        self.folds = np.r_[folds_of(sounds)[self.examples], len(sounds) + 1 + np.array(species)]

    def targets(self, label: str, presence: Presence) -> NDArray[np.float32]:
        """Return the targets, by class, of windows from a clip that has this label."""
        targets = np.zeros((len(presence), len(self.labels) + 1), np.float32)
        targets[:, -1] = 1 - presence
        targets[:, -1 if is_negative(label) else self.labels.index(label)] += presence
        return targets

    def fixed(self) -> Iterator[Picture]:
        """Draw the views in the order of `fixed_targets`. Each window is first shown unchanged."""
        for sound, count in zip(self._sounds, self._counts, strict=True):
            windows = sound.windows
            yield from (window.shown(self.front_end) for window in windows)
            rng = np.random.default_rng((windows[0].piece.offset_bytes, windows[0].first_column))
            for index in range(len(windows), count):
                yield self._sampler.sample(windows[index % len(windows)], None, rng).picture
        rng = np.random.default_rng(0)
        for source in self._sources[self.real_count :]:
            scene = self._synthetic.scene(source, rng)
            yield scene.shown(scene.picture())

    def fresh_batch(self, size: int, rng: Generator) -> Batch:
        chosen = rng.choice(len(self.chances), size, p=self.chances)
        pictures = [
            self._sampler.sample(self._sources[index], None, rng).picture
            if index < self.real_count
            else self._synthetic.draw(None, rng).picture
            for index in chosen
        ]
        return np.stack(pictures)[..., None], self.fixed_targets[chosen]


def _backgrounds(sounds: Sequence[LabelledSound], presence: Sequence[Presence]) -> list[Example]:
    """List the real windows that may be mixed into examples as noise."""
    return [
        replace(window, label=NOISE, marks=())
        for sound, own in zip(sounds, presence, strict=True)
        for window, share in zip(sound.windows, own, strict=True)
        if is_negative(sound.label) or not share
    ]


def _view_count(sound: LabelledSound, class_size: int, recipe: Recipe) -> int:
    copies = recipe.copies if recipe.augment else 0
    return max(len(sound.windows), min(copies, math.ceil(copies * _PLENTY / class_size)))
