from itertools import islice

import numpy as np

from edge_classify_train.dataset.pretraining_views import endless_views


def test_views_repeat_from_run_to_run_and_span_the_levels_that_the_detector_gives():
    first, again = (np.stack(list(islice(endless_views(), 50))) for _ in range(2))
    assert (first == again).all() and len(np.unique(first, axis=0)) > 45
    assert first.min() == 0 and first.max() == 1
    assert np.median(first.max(axis=(1, 2))) == 1
