"""What a network is taught from: views of the examples, and of background."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.boxes import enclose, find_boxes
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.picture import picture
from edge_classify.detect.views import cut, framing, view
from edge_classify.store.labels import NOISE, is_negative
from edge_classify_train.data.library import Entry
from edge_classify_train.sonotypes.augment import Augmentation
from edge_classify_train.sonotypes.examples import Example, Sound, Source
from edge_classify_train.sonotypes.recipe import Recipe
from edge_classify_train.sonotypes.soundscapes import soundscape, voices_and_beds
from edge_classify_train.sonotypes.voices import NOISES, heard
from edge_classify_train.synth.signals import pick

_SYNTHETIC_NOISES = 24
_SYNTHETIC_VOICES = 200
_PLENTY = 20  # Examples in a class. A larger one gets fewer copies of each.
_SYNTHETIC = Source(Entry(path=Path(), group="synthetic"), NOISE)


@dataclass(frozen=True)
class Lesson:
    """Examples by class. The last class is synthetic background, which a model never reports."""

    classes: tuple[str, ...]
    by_class: tuple[Sequence[Example], ...]
    front_end: FrontEnd
    augment: Augmentation | None
    noises: Sequence[Picture]
    background_weight: float

    @classmethod
    def of(cls, examples: Sequence[Example], front_end: FrontEnd, recipe: Recipe) -> "Lesson":
        """The noise that is added to examples is that of their noise class, if they have one."""
        labels = sorted({each.label for each in examples}, key=lambda own: (is_negative(own), own))
        by_class = [[each for each in examples if each.label == label] for label in labels]
        noises = [
            cut(sound.picture, framing(sound.box, front_end), front_end)
            for example in examples
            if is_negative(example.label)
            for sound in example.sounds
        ]
        return cls(
            (*labels, _SYNTHETIC.label),
            (*by_class, synthetic_backgrounds(front_end, recipe.backgrounds)),
            front_end,
            recipe.augment,
            noises or _synthetic_noises(front_end),
            recipe.background_weight,
        )

    @property
    def labels(self) -> tuple[str, ...]:
        """The classes that a model reports, which come first."""
        return tuple(label for label in self.classes if not is_negative(label))

    @property
    def shares(self) -> NDArray[np.float64]:
        """How much each class counts, however many examples it has."""
        weights = [1] * (len(self.classes) - 1) + [self.background_weight]
        return np.array([weight / sum(weights) for weight in weights])

    def plain(self, sound: Sound) -> Picture:
        return view(sound.picture, sound.box, self.front_end)

    def varied(self, sound: Sound, rng: Generator) -> Picture:
        if self.augment is None:
            return self.plain(sound)
        return self.augment(sound.picture, sound.box, self.front_end, self.noises, rng)

    def draw(self, rng: Generator) -> tuple[int, Picture]:
        """A class, and a fresh view of one of its examples."""
        index = int(rng.choice(len(self.classes), p=self.shares))
        return index, self.draw_from(index, rng)

    def draw_from(self, index: int, rng: Generator) -> Picture:
        examples = self.by_class[index]
        sounds = examples[int(rng.integers(len(examples)))].sounds
        return self.varied(sounds[rng.integers(len(sounds))], rng)

    def fixed_views(self, copies: int) -> Iterator[tuple[int, Picture]]:
        """Each example's sounds unchanged, then varied, in ways that follow from it alone."""
        for index, examples in enumerate(self.by_class):
            count = min(copies, math.ceil(copies * _PLENTY / len(examples))) if self.augment else 0
            for example in examples:
                rng, sounds = np.random.default_rng(list(example.digest)), example.sounds
                yield from ((index, self.plain(sound)) for sound in sounds)
                for copy in range(len(sounds), 0 if example.source is _SYNTHETIC else count):
                    yield index, self.varied(sounds[copy % len(sounds)], rng)


@lru_cache(maxsize=2)
def _synthetic_noises(front_end: FrontEnd) -> list[Picture]:
    rng = np.random.default_rng(0)
    by_peak = front_end.model_copy(update={"level": "peak", "view": "window"})
    powers = (heard(pick(rng, NOISES), front_end, rng) for _ in range(_SYNTHETIC_NOISES))
    pictures = (picture(power, power, by_peak) for power in powers)
    return [view(each, enclose(each, by_peak), by_peak) for each in pictures]


@lru_cache(maxsize=2)
def synthetic_backgrounds(front_end: FrontEnd, count: int) -> list[Example]:
    """Sounds of no class. A quarter are steady noise alone."""
    rng = np.random.default_rng(1)
    sounds, beds = voices_and_beds(front_end, min(count, _SYNTHETIC_VOICES), rng)
    examples = []
    for index in range(count):
        drawn = soundscape(sounds if index % 4 else [], beds, front_end, rng)
        boxes = find_boxes(drawn, front_end) if front_end.view == "boxes" else []
        box = boxes[rng.integers(len(boxes))] if boxes else enclose(drawn, front_end)
        examples.append(Example(_SYNTHETIC, (Sound.of(drawn, box),)))
    return examples
