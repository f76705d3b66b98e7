"""Ridge regression that also predicts each row as if it had been left out, without a refit."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
from numpy.typing import NDArray

_RIDGE = 0.2  # For inputs whose variances sum to about 1, and a weight of 1 for an example.


@dataclass(frozen=True, slots=True)
class Regression:
    slopes: NDArray[np.float32]
    """By input and target."""
    intercepts: NDArray[np.float32]
    left_out: NDArray[np.float32]
    """By row and target, what a regression without that row's fold would predict."""


def regress(
    inputs: NDArray[np.float32], targets: NDArray[Any], weights: NDArray[Any], folds: NDArray[Any]
) -> Regression:
    """Fit the targets. Each row has a positive weight, and the name of one of two or more folds.

    The inputs are overwritten, as a copy of them could take a gigabyte.
    """
    shares = (weights / weights.sum()).astype(np.float32)
    roots, targets = np.sqrt(weights, dtype=np.float32)[:, None], targets.astype(np.float32)
    mean_input, mean_target = shares @ inputs, shares @ targets
    inputs -= mean_input
    inputs *= roots
    wanted = roots * (targets - mean_target)
    is_wide = len(inputs) < inputs.shape[1]  # The smaller of two inverses will do.
    root = _root_of_inverse(inputs @ inputs.T if is_wide else inputs.T @ inputs)
    if is_wide:
        slopes = inputs.T @ (root.T @ (root @ wanted))
    else:
        slopes = root.T @ (root @ (inputs.T @ wanted))
    errors = wanted - inputs @ slopes
    for fold in np.unique(folds):
        own = np.flatnonzero(folds == fold)
        # Learning a fold shrinks its errors, through the slopes and through the intercepts.
        part = root[:, own] if is_wide else root @ inputs[own].T
        shrinkage = _RIDGE * part.T @ part if is_wide else np.eye(len(own)) - part.T @ part
        shrinkage -= np.sqrt(np.outer(shares[own], shares[own]))
        errors[own] = np.linalg.solve(shrinkage, errors[own])
    return Regression(slopes, mean_target - mean_input @ slopes, targets - errors / roots)


def _root_of_inverse(products: NDArray[np.float32]) -> NDArray[np.float32]:
    """Overwrite `products` with R, such that R.T @ R is their inverse once the ridge is added."""
    products[np.diag_indices_from(products)] += _RIDGE
    lower = scipy.linalg.cholesky(products.T, lower=True, overwrite_a=True, check_finite=False)
    return np.asarray(scipy.linalg.lapack.strtri(lower, lower=True, overwrite_c=True)[0])
