"""How much each row of frequency counts, by what the examples of a class share in it.

From three examples, a regression cannot learn to ignore the insects and birds that happened to call
above or below them. Those differ from one example to the next, and a class's own sound does not.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Emphasis = NDArray[np.float64]
"""A factor for each row of an embedding. It leaves the embeddings' whole variance as it was."""

_LEAST = 0.3  # For a row in which nothing is shared. Sharing adds up to 1 to the average row.


def emphasis_of(
    embeddings: NDArray[np.float16], weights: NDArray[Any], folds: NDArray[Any]
) -> Emphasis:
    """Weigh the rows. `weights` say, by view and label, how far the view is an example of it.

    Examples from one fold are not compared, as they may share their site's background.
    """
    centre = embeddings.mean(axis=0, dtype=np.float32)
    emphasis = np.full(len(centre), _LEAST)
    for of_label in weights.T:
        by_fold = [(folds == fold) & (of_label > 0) for fold in np.unique(folds[of_label > 0])]
        if len(by_fold) < 2:
            continue
        sums = np.stack(
            [np.tensordot(of_label[own], embeddings[own] - centre, 1) for own in by_fold]
        )
        # This is the sum of the products of every two folds.
        shared = (sums.sum(axis=0) ** 2 - (sums**2).sum(axis=0)).sum(axis=1).clip(0)
        emphasis += shared / (shared.mean() or 1) / weights.shape[1]
    variances = variance_by_row(embeddings)
    change = (emphasis**2 @ variances) / variances.sum() if variances.any() else 1
    return np.asarray(emphasis / np.sqrt(change))


def variance_by_row(embeddings: NDArray[np.float16]) -> NDArray[np.float32]:
    """Sum the variances of each row's features."""
    rows = embeddings.swapaxes(0, 1)
    return np.array([row.astype(np.float32).var(axis=0).sum() for row in rows])
