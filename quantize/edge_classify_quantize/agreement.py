"""How the int8 network's decisions compare with those of its float parent."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import Picture
from edge_classify.detect.model import Model
from edge_classify_quantize.prediction import in_batches

Decisions = NDArray[np.bool_]
"""By window and label."""

Scorer = Callable[[Iterable[Picture]], NDArray[np.float32]]
"""From pictures to the scores of each."""

_TOLERATED_LOSS = 0.01
_STANDARD_ERRORS = 1.96


@dataclass(frozen=True, slots=True)
class PairedScores:
    """Both networks' scores for the same pictures, by window and label."""

    parent: NDArray[np.float32]
    int8: NDArray[np.float32]
    int8_ms_per_window: float


def score_both(parent: Scorer, model: Model, pictures: Iterable[Picture]) -> PairedScores:
    labels = len(model.info.labels)
    floats, integers, cpu_s = [], [], 0.0
    for batch in in_batches(pictures):
        floats.append(parent(batch).reshape(len(batch), -1, labels).max(axis=1))
        started = time.thread_time()
        integers += [model.scores(picture) for picture in batch]
        cpu_s += time.thread_time() - started
    return PairedScores(np.concatenate(floats), np.stack(integers), 1000 * cpu_s / len(integers))


@dataclass(frozen=True, slots=True)
class LabelAgreement:
    label: str
    parent_windows: int
    """Windows in which the float network found the label."""
    int8_windows: int
    agreement: float
    parent_accuracy: float | None
    """The mean of recall and specificity, where the truth is known."""
    int8_accuracy: float | None


@dataclass(frozen=True, slots=True)
class Agreement:
    windows: int
    agreement: float
    """The share of windows on which every label is decided alike."""
    loss: float
    """The fall in balanced accuracy or, where the truth is not known, the share that differs."""
    loss_standard_error: float
    labels: tuple[LabelAgreement, ...]
    int8_ms_per_window: float

    @property
    def acceptable(self) -> bool:
        """False for a loss that is both over a point and beyond sampling error."""
        return self.loss <= max(_TOLERATED_LOSS, _STANDARD_ERRORS * self.loss_standard_error)


def _balancing_weights(truth: Decisions) -> NDArray[np.float64]:
    """Weights under which, for each label, present and absent windows count half each."""
    present = truth.sum(axis=0)
    weights = 1 / np.where(truth, present, len(truth) - present)
    balanced: NDArray[np.float64] = weights / weights.sum(axis=0)
    return balanced


def compare(
    scores: PairedScores,
    labels: tuple[str, ...],
    thresholds: dict[str, float],
    truth: Decisions | None = None,
) -> Agreement:
    """Compare the decisions on the labels that have a threshold."""
    names = list(thresholds)
    columns = [labels.index(name) for name in names]
    limits = np.array(list(thresholds.values()))
    parent, int8 = scores.parent[:, columns] >= limits, scores.int8[:, columns] >= limits
    differs = (parent != int8).any(axis=1)
    accuracies: list[list[float | None]] = [[None, None]] * len(names)
    if truth is None:
        losses = differs / len(differs)
    else:
        truth = truth[:, columns]
        weights = _balancing_weights(truth)
        parent_right, int8_right = (parent == truth) * weights, (int8 == truth) * weights
        losses = (parent_right - int8_right).mean(axis=1)
        accuracies = np.stack([parent_right.sum(axis=0), int8_right.sum(axis=0)], axis=1).tolist()
    return Agreement(
        windows=len(differs),
        agreement=float(1 - differs.mean()),
        loss=float(losses.sum()),
        loss_standard_error=float(losses.std() * np.sqrt(len(losses))),
        labels=tuple(
            LabelAgreement(
                name,
                int(parent[:, at].sum()),
                int(int8[:, at].sum()),
                float((parent[:, at] == int8[:, at]).mean()),
                *accuracies[at],
            )
            for at, name in enumerate(names)
        ),
        int8_ms_per_window=scores.int8_ms_per_window,
    )
