"""Batches of fresh scenes, with a share of those that lately raised false alarms."""

from collections import deque
from collections.abc import Callable

import keras
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify_train.starter.scenes import ABSENT, PRESENT, Scene

Batch = tuple[NDArray[np.float32], NDArray[np.float32]]

_SEARCH_EVERY_STEPS = 3
_KEPT_OF_A_SEARCH = 0.15
_REMEMBERED = 1024


def stacked(scenes: list[Scene]) -> Batch:
    pictures = np.stack([scene.picture for scene in scenes])[..., None]
    return pictures, np.stack([scene.targets for scene in scenes]).astype(np.float32)


class Batches:
    """Mines hard negatives as it goes. They are not kept across an interruption."""

    def __init__(
        self,
        draw_scene: Callable[..., Scene],
        logits: keras.Model,
        size: int,
        hard_share: float,
    ) -> None:
        self._draw_scene = draw_scene
        self._logits = logits
        self._size = size
        self._hard_count = round(hard_share * size)
        self._hard: deque[Scene] = deque(maxlen=_REMEMBERED)
        self._steps = 0

    def __call__(self, rng: Generator) -> Batch:
        if self._hard_count and self._steps % _SEARCH_EVERY_STEPS == 0:
            self._mine([self._draw_scene(rng, mining=True) for _ in range(self._size)])
        self._steps += 1
        scenes = [self._draw_scene(rng) for _ in range(self._size - self._hard_count)]
        scenes += [self._hard[rng.integers(len(self._hard))] for _ in range(self._hard_count)]
        return stacked(scenes)

    def _mine(self, scenes: list[Scene]) -> None:
        pictures, targets = stacked(scenes)
        has_call = (targets == PRESENT).any(axis=(1, 2), keepdims=True)
        alarms = np.where(
            (targets == ABSENT) & ~has_call, self._logits.predict_on_batch(pictures), -np.inf
        )
        worst = np.argsort(-alarms.max(axis=(1, 2, 3)))
        self._hard.extend(scenes[at] for at in worst[: 1 + int(_KEPT_OF_A_SEARCH * len(scenes))])
