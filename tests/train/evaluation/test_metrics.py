import json

import numpy as np
import pytest
from sklearn import metrics as reference

from edge_classify_train.evaluation.intervals import mean_of_repeats, wilson
from edge_classify_train.evaluation.metrics import measure


def test_every_figure_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 120, p=[0.6, 0.3, 0.1])
    hot = np.eye(3)[truth]
    scores = (rng.random((120, 3)) + 0.3 * hot).round(1)  # With many ties, as int8 gives.
    said = scores.argmax(axis=1)
    result = measure("abc", truth, said, scores, list(map(str, range(120))))
    assert {name: each.value for name, each in result.overall.items()} == pytest.approx(
        {
            "balanced_accuracy": reference.balanced_accuracy_score(truth, said),
            "accuracy": reference.accuracy_score(truth, said),
            "macro_f1": reference.f1_score(truth, said, average="macro"),
            "auc": reference.roc_auc_score(hot, scores),
            "map": reference.label_ranking_average_precision_score(hot, scores),
            "cmap": reference.average_precision_score(hot, scores),
        }
    )
    assert result.confusion == reference.confusion_matrix(truth, said).tolist()
    figures = result.per_class["b"].figures
    assert figures["precision"].value == pytest.approx(
        reference.precision_score(truth == 1, said == 1)
    )
    assert figures["specificity"].value == pytest.approx(
        reference.recall_score(truth != 1, said != 1)
    )
    assert all(each.low < each.value < each.high for each in result.overall.values())


def test_calls_of_few_animals_give_a_wider_interval_than_as_many_of_different_ones():
    truth, said = np.zeros(200, int), np.repeat([0, 0, 0, 1], 50)

    def width(groups):
        estimate = measure("ab", truth, said, np.eye(2)[said], groups).overall["accuracy"]
        return estimate.high - estimate.low

    assert width(np.repeat(list("wxyz"), 50)) > 3 * width(list(map(str, range(200))))


def test_a_small_flawless_test_is_not_taken_for_certainty():
    result = measure("abc", [0, 0, 1, 1], [0, 0, 1, 1], np.eye(3)[[0, 0, 1, 1]], list("wxyz"))
    figures = json.loads(json.dumps(result.as_json(), allow_nan=False))
    assert figures["balanced_accuracy"] == 1
    assert figures["intervals"]["balanced_accuracy"] == pytest.approx([0.51, 1], abs=0.01)
    assert figures["per_class"]["a"]["intervals"]["auc"][0] < 0.5
    assert figures["per_class"]["c"]["recall"] is None


def test_a_class_without_trials_has_no_f1_although_it_was_predicted():
    result = measure("ab", [0, 0], [1, 0], np.eye(2)[[1, 0]], list("xy"))
    assert str(result.per_class["b"].figures["f1"]) == "n/a"


def test_intervals_match_the_textbook():
    share, repeats = wilson(0.8, 10), mean_of_repeats([1, 2, 3])
    assert (share.low, share.high) == pytest.approx((0.490, 0.943), abs=1e-3)
    assert (repeats.low, repeats.high) == pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)


def test_many_flawless_calls_of_two_animals_a_class_are_not_taken_for_certainty():
    truth = np.repeat([0, 1], 200)
    result = measure("ab", truth, truth, np.eye(2)[truth], np.repeat(list("wxyz"), 100).tolist())
    assert result.overall["balanced_accuracy"].low == pytest.approx(0.67, abs=0.01)
