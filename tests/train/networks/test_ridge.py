import numpy as np
import pytest
from sklearn.linear_model import Ridge

from edge_classify_train.networks.ridge import regress


def problem(width):
    rng = np.random.default_rng(width)
    inputs = rng.normal(size=(30, width)) / width**0.5
    return inputs, rng.normal(size=(30, 2)), rng.uniform(0.2, 2, 30), rng.integers(8, size=30)


@pytest.mark.parametrize("width", [5, 200])
def test_the_solution_is_scikit_learns(width):
    inputs, targets, weights, folds = problem(width)
    ours, theirs = (
        regress(inputs, targets, weights, folds),
        Ridge(0.2).fit(inputs, targets, weights),
    )
    assert ours.slopes == pytest.approx(theirs.coef_.T, abs=0.01)
    assert ours.intercepts == pytest.approx(theirs.intercept_, abs=0.01)


@pytest.mark.parametrize("width", [5, 200])
def test_left_out_predictions_are_those_of_a_fit_without_the_fold(width):
    rows = inputs, _, _, folds = problem(width)
    left_out = regress(*rows).left_out
    for own in (folds == fold for fold in set(folds)):
        refit = regress(*(each[~own] for each in rows))
        assert left_out[own] == pytest.approx(
            inputs[own] @ refit.slopes + refit.intercepts, abs=0.01
        )
