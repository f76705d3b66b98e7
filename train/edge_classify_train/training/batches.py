"""Batches of fresh samples, with a share of hard negatives: those that raised false alarms."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify_train.dataset.targets import ABSENT, PRESENT, Arrays
from edge_classify_train.synth.signals import one_of

_SEARCH_EVERY_STEPS = 3
_SEARCHES_KEPT = 20
_DRAWS_KEPT = 200


class Batches:
    """A batch is a fresh draw of samples, `reuse - 1` earlier draws, and the hard negatives."""

    def __init__(
        self,
        score: Callable[[NDArray[np.uint8]], NDArray[np.float32]],
        size: int,
        hard_share: float,
        reuse: int,
    ) -> None:
        self.draw_size = math.ceil(max(1, round(size * (1 - hard_share))) / reuse)
        self._hard_count = max(0, size - self.draw_size * reuse)
        self._score, self._reuse = score, reuse
        self._earlier: deque[Arrays] = deque(maxlen=_DRAWS_KEPT if reuse > 1 else 1)

    def of_epoch(self, draws: Iterable[Arrays], rng: Generator) -> Iterator[Arrays]:
        """Hard negatives last one epoch, so without `reuse` a resumed run has the same batches."""
        hard: deque[Arrays] = deque(maxlen=_SEARCHES_KEPT)
        for step, fresh in enumerate(draws):
            self._earlier.append(fresh)
            parts = [fresh, *(one_of(rng, self._earlier) for _ in range(self._reuse - 1))]
            if self._hard_count:
                if step % _SEARCH_EVERY_STEPS == 0:
                    hard.append(self._hardest(_joined(parts)))
                parts.append(one_of(rng, hard))
            yield _joined(parts)

    def _hardest(self, arrays: Arrays) -> Arrays:
        cell_axes = tuple(range(1, arrays.targets.ndim - 1))
        has_call = (arrays.targets == PRESENT).any(axis=cell_axes, keepdims=True)
        is_wrong = (arrays.targets == ABSENT) & ~has_call
        alarms = np.where(is_wrong, self._score(arrays.pictures), -np.inf)
        worst = np.argsort(-alarms.reshape(len(alarms), -1).max(axis=1))[: self._hard_count]
        return Arrays(arrays.pictures[worst], arrays.targets[worst], arrays.species[worst])


def _joined(parts: Sequence[Arrays]) -> Arrays:
    return Arrays(*map(np.concatenate, zip(*parts, strict=True)))
