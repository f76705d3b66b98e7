import numpy as np
import pytest
from scipy.stats import binomtest

from edge_classify.store import verdicts
from edge_classify.store.selection import Selection
from edge_classify.survey.precision import ScoreBand, label_precisions, precision_curve
from tests.support.surveys import call, record


@pytest.mark.parametrize(("right", "judged"), [(0, 7), (18, 20), (40, 40)])
def test_one_band_has_wilsons_interval(right, judged):
    [point] = precision_curve([ScoreBand(0.9, 1000, judged, right)])
    wilson = binomtest(right, judged).proportion_ci(method="wilson")
    assert (point.estimate, point.low, point.high) == pytest.approx(
        (right / judged, *wilson), abs=1e-6
    )


def test_judging_mostly_doubtful_events_does_not_drag_the_estimate_down():
    curve = precision_curve([ScoreBand(0.5, 100, 100, 20), ScoreBand(0.95, 900, 10, 10)])
    assert curve[0].estimate == pytest.approx(0.92)


def test_judging_only_the_best_events_proves_nothing_of_the_rest():
    everything, best = precision_curve([ScoreBand(0.5, 900), ScoreBand(0.95, 100, 100, 100)])
    assert everything.low < 0.1 and best.low > 0.96


def test_intervals_cover_the_truth_under_uneven_sampling():
    rng = np.random.default_rng(0)
    truth, events, judged = np.array([0.3, 0.6, 0.9]), np.array([200, 500, 3000]), [40, 10, 15]
    covered = 0
    for _ in range(1000):
        bands = map(ScoreBand, [0.5, 0.7, 0.9], events, judged, rng.binomial(judged, truth))
        point = precision_curve(bands)[0]
        covered += point.low <= np.average(truth, weights=events) <= point.high
    assert 930 <= covered < 1000


def test_the_threshold_comes_from_the_verdicts_and_models_stay_apart(store):
    def judged(score, count, **how):
        events = [call(offset_s=0.01 * n, duration_s=0.005, score=score) for n in range(count)]
        return record(store, events, **how)

    verdicts.reject(store, *judged(0.55, 30))
    middling = judged(0.72, 10)
    verdicts.confirm(store, *middling[:7])
    verdicts.relabel(store, *middling[7:9], name="insect")
    verdicts.relabel(store, middling[9], name="Myotis myotis")
    verdicts.confirm(store, *judged(0.97, 40))
    verdicts.reject(store, *judged(0.99, 5, model="other"))
    first, other = label_precisions(store, 0.9)
    assert [(point.threshold, point.estimate) for point in first.curve] == [
        (0.55, pytest.approx(48 / 80)),
        (0.72, pytest.approx(48 / 50)),
        (0.97, 1.0),
    ]
    assert (first.possible.threshold, first.assured.threshold) == (0.72, 0.97)
    assert (other.model, other.assured) == ("other", None)


def series(store, count, label="bat", score=0.9, **how):
    return record(store, [call(label, 0.01 * n, 0.005, score) for n in range(count)], **how)


def test_names_that_are_not_known_never_raise_the_estimate(store):
    events = series(store, 9, "small_mammal")
    verdicts.confirm(store, *events[:2])
    verdicts.relabel(store, *events[2:8], name="squeaky gate")
    verdicts.mark_unsure(store, events[8])
    [found] = label_precisions(store)
    [point] = found.curve
    assert (point.estimate, point.judged, point.unknown_names) == (0.25, 8, 6)
    assert point.high == pytest.approx(1) and found.assured is None


def test_no_threshold_is_advised_from_a_band_with_no_verdicts(store):
    series(store, 2, score=0.55)
    verdicts.confirm(store, *series(store, 60, score=0.75))
    assert label_precisions(store)[0].assured.threshold == 0.75
    assert label_precisions(store)[0].possible.threshold == 0.75
    series(store, 60, score=0.97)
    assert label_precisions(store)[0].assured is None


def test_filters_choose_the_events_but_never_hide_the_mistakes(store):
    verdicts.confirm(store, *series(store, 4, site="pond"), *series(store, 4, "insect"))
    right, wrong = series(store, 2)
    verdicts.confirm(store, right)
    verdicts.relabel(store, wrong, name="insect")
    selection = Selection(labels=("bat",), sites=("hedge",), verdicts=frozenset({"confirmed"}))
    [found] = label_precisions(store, selection=selection)
    assert (found.label, found.curve[0].estimate) == ("bat", 0.5)
