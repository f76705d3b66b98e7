"""The metrics of a test in which each trial has one true class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge_classify_train.evaluation.intervals import (
    Estimate,
    from_draws,
    independent_trials,
    resampling_weights,
)

_Floats = NDArray[np.float64]
_Flags = NDArray[np.bool_]
PER_CLASS = ("precision", "recall", "specificity", "f1", "auc", "average_precision")


@dataclass(frozen=True, slots=True)
class ClassMetrics:
    trials: int
    groups: int
    figures: dict[str, Estimate]
    """Keyed by PER_CLASS."""


@dataclass(frozen=True, slots=True)
class Metrics:
    overall: dict[str, Estimate]
    """Means over classes leave out those without trials."""
    per_class: dict[str, ClassMetrics]
    confusion: list[list[int]]
    """Rows are true classes and columns predicted ones, in the order of `per_class`."""

    def as_json(self) -> dict[str, Any]:
        per_class = {
            name: {"trials": each.trials, "groups": each.groups, **_as_json(each.figures)}
            for name, each in self.per_class.items()
        }
        return {
            **_as_json(self.overall),
            "trials": sum(each.trials for each in self.per_class.values()),
            "classes": list(self.per_class),
            "per_class": per_class,
            "confusion": self.confusion,
        }


def measure(
    classes: Sequence[str],
    truth: ArrayLike,
    predicted: ArrayLike,
    scores: ArrayLike,
    groups: Sequence[str],
    draws: int = 400,
) -> Metrics:
    """`truth` and `predicted` index `classes`; `scores` is (trials, classes).

    The intervals come from `draws` bootstrap samples.
    """
    true, said = np.asarray(truth, np.intp), np.asarray(predicted, np.intp)
    score = np.asarray(scores, np.float64)
    weights = resampling_weights(true, groups, draws)
    counts = np.bincount(true, minlength=len(classes))
    by_class = np.array(
        [_class_draws(weights, true == at, said == at, score[:, at]) for at in range(len(classes))]
    )
    class_mean = dict(zip(PER_CLASS, by_class[counts > 0].mean(axis=0), strict=True))

    def trial_mean(values: NDArray[Any]) -> _Floats:
        return np.array([np.average(values, weights=each) for each in weights])

    rank = (score >= score[np.arange(len(true)), true][:, None]).sum(axis=1)
    names = np.asarray(groups)

    def worth(trials: _Flags) -> float:
        return independent_trials(names[trials])

    tested = np.array([worth(true == at) for at in np.flatnonzero(counts)])
    # A mean over classes of unequal size is as uncertain as a share of this many trials.
    effective_trials = len(tested) ** 2 / float((1 / tested).sum())
    overall = {
        "balanced_accuracy": from_draws(class_mean["recall"], effective_trials),
        "accuracy": from_draws(trial_mean(true == said), tested.sum()),
        "macro_f1": from_draws(class_mean["f1"], effective_trials),
        "auc": from_draws(class_mean["auc"], effective_trials),
        "map": from_draws(trial_mean(1 / rank), tested.sum()),
        "cmap": from_draws(class_mean["average_precision"], effective_trials),
    }
    confusion = np.zeros((len(classes), len(classes)), int)
    np.add.at(confusion, (true, said), 1)
    per_class = {}
    for index, name in enumerate(classes):
        own, others = worth(true == index), worth(true != index)
        out_of = {
            "precision": worth(said == index),
            "recall": own,
            "specificity": others,
            "f1": own,
            "auc": min(own, others),
            "average_precision": own,
        }
        per_class[name] = ClassMetrics(
            int(counts[index]),
            len({groups[trial] for trial in np.flatnonzero(true == index).tolist()}),
            {key: from_draws(by_class[index, at], out_of[key]) for at, key in enumerate(PER_CLASS)},
        )
    return Metrics(overall, per_class, confusion.tolist())


def _class_draws(
    weights: NDArray[np.uint16], is_true: _Flags, is_said: _Flags, scores: _Floats
) -> _Floats:
    """One class's PER_CLASS figures, by figure and draw. scikit-learn would sort for every draw."""
    _, ranks = np.unique(-scores, return_inverse=True)

    @np.errstate(invalid="ignore", divide="ignore")
    def figures(weight: _Floats) -> tuple[Any, ...]:
        hits, actual, said = weight @ (is_true & is_said), weight @ is_true, weight @ is_said
        others = weight @ ~is_true
        positives, negatives = (np.bincount(ranks, weight * each) for each in (is_true, ~is_true))
        found, false = positives.cumsum(), negatives.cumsum()
        precision = hits / said if others else np.nan
        specificity = weight @ (~is_true & ~is_said) / others
        f1 = 2 * hits / (actual + said) if actual else np.nan
        auc = negatives @ (found - positives / 2) / (actual * others)
        average_precision = np.nansum(positives * found / (found + false)) / actual
        return precision, hits / actual, specificity, f1, auc, average_precision

    return np.transpose([figures(each.astype(float)) for each in weights])


def _as_json(figures: dict[str, Estimate]) -> dict[str, Any]:
    known = {name: each for name, each in figures.items() if not math.isnan(each.value)}
    return {
        **{name: known[name].value if name in known else None for name in figures},
        "intervals": {name: [each.low, each.high] for name, each in known.items()},
    }
