"""Ridge regression that also predicts each row as if it had been left out, without a refit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

_RIDGE = 0.2  # For inputs whose variances sum to about 1, and a weight of 1 for an example.
_CONSTANT = 3  # The input that carries the intercept. It is large, so as to be hardly penalised.


@dataclass(frozen=True, slots=True)
class Regression:
    slopes: NDArray[np.float32]
    """By input and target."""
    intercepts: NDArray[np.float32]
    left_out: NDArray[np.float32]
    """By row and target, what a regression without that row's fold would predict."""


def regress(
    inputs: NDArray[Any], targets: NDArray[Any], weights: NDArray[Any], folds: NDArray[Any]
) -> Regression:
    """Fit the targets. Each row has a positive weight, and the name of its fold."""
    roots = np.sqrt(weights, dtype=np.float32)[:, None]
    rows = np.pad(
        inputs.astype(np.float32, copy=False), ((0, 0), (0, 1)), constant_values=_CONSTANT
    )
    rows *= roots
    influence = _influence(rows)
    wanted = roots * targets.astype(np.float32)
    solution = influence @ wanted
    errors = wanted - rows @ solution
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        errors[own] = np.linalg.solve(np.eye(len(own)) - rows[own] @ influence[:, own], errors[own])
    return Regression(solution[:-1], _CONSTANT * solution[-1], (wanted - errors) / roots)


def _influence(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the matrix that turns targets into the solution, by the smaller of two inverses."""
    is_wide = len(rows) < rows.shape[1]
    products = rows @ rows.T if is_wide else rows.T @ rows
    inverse = scipy.linalg.inv(products + _RIDGE * np.eye(len(products))).astype(np.float32)
    return np.asarray((inverse @ rows).T if is_wide else inverse @ rows.T)
