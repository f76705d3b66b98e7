from types import SimpleNamespace

import numpy as np
import pytest

from edge_classify_train.training.left_out import LeftOutScores

QUIET = np.zeros(100)
NOISY = np.linspace(0.002, 0.2, 100)


def threshold(own, background=QUIET, synthetic=QUIET, rate=0.04):
    return LeftOutScores(np.array(own), QUIET, background, synthetic).threshold(rate)


def test_the_threshold_falls_only_as_far_as_the_examples_need():
    assert threshold([0.9, 0.8, 0.7]) == 0.5
    assert threshold([0.9, 0.8, 0.312]) == 0.31
    assert threshold([0.9, 0.8, 0.001]) == threshold([0]) == 0.02


def test_the_threshold_does_not_fall_for_an_example_that_another_label_always_wins():
    assert threshold([0.9, 0.8, 0]) == 0.5


@pytest.mark.parametrize("kind", ["background", "synthetic"])
@pytest.mark.parametrize("rate", [0, 0.04, 0.2])
def test_background_passes_at_the_stated_rate_at_most(kind, rate):
    passing = np.mean(threshold([0.03], rate=rate, **{kind: NOISY}) <= NOISY)
    assert rate - 0.03 <= passing <= rate


def test_noisy_background_raises_the_threshold_above_a_half():
    assert threshold([0.9], background=4 * NOISY) == pytest.approx(0.77)


@pytest.mark.parametrize(("quiet_views", "background"), [(25, 0.05), (2, 0.3)])
def test_other_classes_stand_in_where_real_background_is_scarce(quiet_views, background):
    """An owl's clip has a call and some quiet views, a frog's has a call, and one is synthetic."""
    classes = [0, *[2] * quiet_views, 1, 2]
    owl, frog = [[0.6, 0.3, 0.1], *[[0.4, 0.05, 0.55]] * quiet_views], [0.28, 0.22, 0.5]
    scores = [*owl, frog, [0.2, 0, 0.8]]
    views = SimpleNamespace(
        real_count=quiet_views + 2,
        fixed_targets=np.eye(3)[classes],
        examples=np.array([0] * (quiet_views + 1) + [1]),
    )
    left_out = LeftOutScores.of(views, np.array(scores))
    assert (left_out.own.tolist(), left_out.wrong.tolist()) == ([0.6, 0], [0, 0.28])
    assert (left_out.background.max(), left_out.synthetic.tolist()) == (background, [0.2])
    summary = " ".join(left_out.summary(0.5, 0.05))
    measured_on = {25: "25 windows of your recordings", 2: "4 windows of other labels"}[quiet_views]
    assert f"a false alarm in 0 of {measured_on}" in summary
    assert ("too little background" in summary) == (quiet_views < 25)


def of_one_class(noise_scores):
    """Two calls, then a view of noise for each score, then one synthetic view."""
    count = len(noise_scores)
    views = SimpleNamespace(
        real_count=count + 2,
        fixed_targets=np.eye(2)[[0, 0, *[1] * count, 1]],
        examples=np.arange(count + 2),
    )
    return LeftOutScores.of(views, np.array([[x, 1 - x] for x in (0.8, 0.7, *noise_scores, 0.1)]))


def test_one_class_without_noise_claims_no_real_measurement_and_asks_for_noise():
    left_out = of_one_class([])
    summary = " ".join(left_out.summary(left_out.threshold(0.05), 0.05))
    assert "2 of 2 then got their own label, and 0 got none" in summary
    assert "folder called 'noise'" in summary
    assert "in 0 of 1 windows of synthetic background (0.0 %)." in summary
    assert "wrong one" not in summary and "windows of your" not in summary


def test_the_summary_counts_each_example_once_and_says_how_to_change_the_threshold():
    own, wrong = np.array([0.9, 0.9, 0.1, 0.1, 0, 0]), np.array([0, 0.8, 0.7, 0.2, 0, 0])
    _, examples, background, *_, advice = LeftOutScores(own, wrong, QUIET, QUIET).summary(0.5, 0.05)
    assert examples.endswith(
        "2 of 6 then got their own label (1 of them with a wrong one too), "
        "1 got only a wrong one, and 3 got none and would be missed."
    )
    assert "A window is" in background and "edge-classify thresholds" in advice


def test_a_lone_classs_calls_do_not_pass_for_quiet_background():
    assert of_one_class([0.602]).threshold(0.4) == 0.605


@pytest.mark.parametrize(("loudest", "passing"), [(0.6, 0), (0.95, 10)])
def test_the_summary_gives_the_rate_achieved_and_says_if_it_is_too_high(loudest, passing):
    left_out = of_one_class([loudest] * 10 + [0.1] * 30)
    summary = " ".join(left_out.summary(left_out.threshold(0.05), 0.05))
    assert f"{passing} of 40 windows of your recordings ({2.5 * passing:.1f} %)" in summary
    assert ("more than the false_alarm_rate" in summary) == bool(passing)
    assert "'noise'" not in summary
