import tracemalloc

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from edge_classify_train.networks.ridge import regress


def problem(width):
    rng = np.random.default_rng(width)
    inputs = (1 + rng.normal(size=(30, width))).astype(np.float32) / width**0.5
    return inputs, rng.normal(size=(30, 2)), rng.uniform(0.2, 2, 30), rng.integers(8, size=30)


@pytest.mark.parametrize("width", [5, 200])
def test_the_solution_is_scikit_learns(width):
    inputs, targets, weights, folds = problem(width)
    ours, theirs = (
        regress(inputs.copy(), targets, weights, folds),
        Ridge(0.2).fit(inputs, targets, weights),
    )
    assert ours.slopes == pytest.approx(theirs.coef_.T, abs=0.01)
    assert ours.intercepts == pytest.approx(theirs.intercept_, abs=0.01)


@pytest.mark.parametrize("width", [5, 200])
def test_left_out_predictions_are_those_of_a_fit_without_the_fold(width):
    rows = inputs, targets, weights, folds = problem(width)
    left_out = regress(inputs.copy(), targets, weights, folds).left_out
    for own in (folds == fold for fold in set(folds)):
        refit = regress(*(each[~own] for each in rows))
        assert left_out[own] == pytest.approx(
            inputs[own] @ refit.slopes + refit.intercepts, abs=0.01
        )


@pytest.mark.parametrize("shape", [(600, 3000), (3000, 600)])
def test_it_needs_less_than_half_the_memory_of_its_inputs_again(shape):
    rng, count = np.random.default_rng(0), shape[0]
    inputs = rng.random(shape, np.float32) / shape[1] ** 0.5
    tracemalloc.start()
    regress(inputs, rng.random((count, 3)), np.ones(count), np.arange(count) // 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < inputs.nbytes / 2
