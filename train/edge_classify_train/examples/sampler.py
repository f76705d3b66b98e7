"""Drawing augmented samples from one side of a split, and from nowhere else."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from edge_classify.detect.front_end import FrontEnd
from edge_classify_train.augment.protocol import Augmentation, Sample
from edge_classify_train.augment.scene import Scene
from edge_classify_train.examples.example import Example
from edge_classify_train.examples.negatives import made_up_scene

_NEGATIVE_SHARE = 0.2
_MADE_UP_AT_LEAST = 0.3
_WORTH_OF_MADE_UP = 10  # Real negative windows that count as much as all synthetic ones.
_TRIES_FOR_A_BACKGROUND = 4


class _Urn:
    """One class's examples. A group with four times the windows is drawn twice as often."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.examples = examples
        sizes = Counter(example.entry.group for example in examples)
        self._totals = np.cumsum([sizes[example.entry.group] ** -0.5 for example in examples])

    def draw(self, rng: np.random.Generator) -> Example:
        return self.examples[int(np.searchsorted(self._totals, rng.random() * self._totals[-1]))]


class Sampler:
    """None stands for the negative class. `seed` tells apart the synthetic noise of each side."""

    def __init__(
        self,
        examples: Sequence[Example],
        front_end: FrontEnd,
        augmentation: Augmentation,
        seed: int,
        balanced: bool = True,
    ) -> None:
        self._front_end, self._augmentation, self._seed = front_end, augmentation, seed
        by_label = defaultdict(list)
        for example in examples:
            by_label[None if example.is_negative else example.label].append(example)
        negatives = by_label.pop(None, [])
        self.labels = sorted(label for label in by_label if label)
        self._urns = {label: _Urn(by_label[label]) for label in self.labels}
        self._named = _Urn([example for example in negatives if example.label])
        self._quiet = _Urn([example for example in negatives if not example.label])
        self._any = _Urn(examples)
        sizes = np.array([1 if balanced else len(by_label[label]) for label in self.labels], float)
        negative = max(_NEGATIVE_SHARE, 1 / (len(self.labels) + 1))
        self._shares = [*(sizes / sizes.sum() * (1 - negative)), negative] if self.labels else [1]

    def draw_label(self, rng: np.random.Generator) -> str | None:
        return [*self.labels, None][rng.choice(len(self._shares), p=self._shares)]

    def draw_scene(self, label: str | None, rng: np.random.Generator) -> Scene:
        if label:
            return self._urns[label].draw(rng).scene(self._front_end, rng, self._augmentation.slide)
        real = len(self._named.examples) + len(self._quiet.examples) / 4
        if rng.random() < max(_MADE_UP_AT_LEAST, _WORTH_OF_MADE_UP / (_WORTH_OF_MADE_UP + real)):
            return self._made_up(rng)
        urn = self._named if rng.random() * real < len(self._named.examples) else self._quiet
        return urn.draw(rng).scene(self._front_end, rng, self._augmentation.slide)

    def draw(self, label: str | None, rng: np.random.Generator) -> Sample:
        return self._augmentation.apply(self.draw_scene(label, rng), label, rng, self.background)

    def background(self, rng: np.random.Generator) -> Scene:
        for _ in range(_TRIES_FOR_A_BACKGROUND):
            scene = self.draw_scene(None, rng)
            if not scene.marks and not np.isnan(scene.ambient[:, 0]).any():
                return scene
        return self._made_up(rng)

    def _made_up(self, rng: np.random.Generator) -> Scene:
        floor = None
        if self._any.examples and rng.random() < 0.7:
            scene = self._any.draw(rng).scene(self._front_end, rng)
            # Against the window's peak, the floor of a sound that never pauses is that sound.
            if self._front_end.level == "floor" or scene.calls.sum() > np.nansum(scene.ambient):
                floor = scene.floor
        return made_up_scene(self._front_end, floor, rng, self._seed)
