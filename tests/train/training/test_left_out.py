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
    assert threshold([0.9, 0.8, 0]) == 0.02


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
    scores = [[0.6, 0.3, 0.1], *[[0.4, 0.05, 0.55]] * quiet_views, [0.1, 0.7, 0.2], [0.2, 0, 0.8]]
    views = SimpleNamespace(
        real_count=quiet_views + 2,
        fixed_targets=np.eye(3)[classes],
        examples=np.array([0] * (quiet_views + 1) + [1]),
    )
    left_out = LeftOutScores.of(views, np.array(scores))
    assert (left_out.own.tolist(), left_out.wrong.tolist()) == ([0.6, 0.7], [0.3, 0.1])
    assert (left_out.background.max(), left_out.synthetic.tolist()) == (background, [0.2])
