from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import ModelInfo
from edge_classify.detect.rivals import Rivals
from edge_classify.detect.windows import Window
from tests.support.sounds import add_mouse, noise

LABELS = "mouse", "rat", "vole"


def left_of(*windows, thresholds=(0.5, 0.5, 0.5), step=125):
    """Each window gives its labels' scores by cell in time. Returns the labels that keep any."""
    info = ModelInfo(name="m", labels=LABELS, thresholds=dict(zip(LABELS, thresholds, strict=True)))
    rivals, left = Rivals(LABELS, info), []
    for number, cells in enumerate(windows):
        scores = np.zeros((16, 8, 3), np.float32)
        for cell, own in cells.items():
            scores[cell, 3, : len(own)] = own
        window = Window(step * number, 250, np.zeros((250, 128)).copy)
        scores = rivals.without_beaten(window, scores)
        left.append([label for at, label in enumerate(LABELS) if scores[..., at].any()])
    return left


@pytest.mark.parametrize(
    ("cells", "left"),
    [
        ({4: (0.6, 0.7)}, ["rat"]),
        ({4: (0.6, 0.6)}, ["mouse"]),
        ({4: (0.7, 0.6), 5: (0.6, 0.8)}, ["rat"]),
        ({4: (0.4, 0.9)}, ["rat"]),
        ({4: (0.6, 0.1), 9: (0.1, 0.9)}, ["mouse", "rat"]),
        ({4: (0.4, 0.45)}, ["rat"]),
        ({3: (0.9, 0), 4: (0.35, 0.95), 5: (0.35, 0.9)}, ["mouse", "rat"]),
    ],
    ids=["louder", "tie", "long call", "faint", "two calls", "both faint", "next to it"],
)
def test_a_call_keeps_one_name(cells, left):
    assert left_of(cells) == [left]


def test_a_rival_below_its_own_threshold_takes_no_event_away():
    assert left_of({4: (0.6, 0.7)}, thresholds=(0.5, 0.9, 0.5)) == [["mouse"]]


def test_the_second_window_on_a_call_does_not_give_it_another_name():
    assert left_of({12: (0.55, 0.6)}, {4: (0.6, 0.45)}) == [["rat"], ["rat"]]
    assert left_of({12: (0.55, 0.6)}, {4: (0.6, 0.45)}, step=1000) == [["rat"], ["mouse"]]


def test_a_doubtful_first_name_does_not_hide_a_sure_second_one():
    assert left_of({12: (0.55, 0.5)}, {4: (0.5, 0.95)}) == [["mouse"], ["rat"]]


@given(st.dictionaries(st.integers(0, 15), st.tuples(*[st.integers(0, 255)] * 3), min_size=1))
def test_some_name_is_always_left(steps):
    cells = {cell: np.array(own) / 256 for cell, own in steps.items()}
    best = np.max(list(cells.values()), axis=0)
    passing = {label for label, score in zip(LABELS, best, strict=True) if score >= 0.5}
    assert bool(passing & set(*left_of(cells))) == bool(passing)


def test_the_detector_reports_one_event_where_two_rivals_pass():
    bundled = Model.load()

    def like_twins(picture):
        return bundled.network(picture)[..., :1] * np.float32([0.9, 1, 0])

    like_twins.feature_count = 0

    def labels_found(rivals):
        thresholds = dict.fromkeys(LABELS, 0.5)
        info = ModelInfo(name="m", labels=LABELS, thresholds=thresholds, rivals=rivals)
        detector = Detector(
            replace(bundled, info=info, network=like_twins, network_id=None, screen=None), 250_000
        )
        events = detector.feed(add_mouse(noise(3), 1, 2)) + detector.finish()
        return [event.label for event in events]

    assert labels_found([]) == ["mouse", "rat"]
    assert labels_found([("mouse", "rat")]) == ["rat"]
