"""The screen spares the network most windows, and leaves the events as they were."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_classify.detect.detector import Detector
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack
from edge_classify.detect.network import Network
from edge_classify.errors import UserError
from tests.support.sounds import add_bat, add_call, add_mouse, noise

RATE = 250_000
bundled = cache(Model.load)


class CountedNetwork(Network):
    windows = 0

    def __call__(self, picture):
        self.windows += 1
        return super().__call__(picture)


def detect(model, *parts, **options):
    """Return the events, and how many windows the network scored. A number is skipped time."""
    network = CountedNetwork(model.content)
    detector, events = Detector(replace(model, network=network), RATE, **options), []
    for part in parts:
        events += detector.skip(part) if isinstance(part, int) else detector.feed(part)
    events += detector.finish()
    return sorted(events, key=lambda event: (event.label, event.offset_s)), network.windows


def without_screen(model):
    return replace(model, screen_network=None)


def spans_s(events):
    return np.array([(each.offset_s, each.offset_s + each.duration_s) for each in events])


def assert_same_calls(events, expected):
    assert [each.label for each in events] == [each.label for each in expected]
    assert spans_s(events) == pytest.approx(spans_s(expected), abs=0.012)


def test_hiss_needs_no_network():
    assert detect(bundled(), noise(30)) == ([], 0)


def test_a_clip_is_scored_though_the_screen_marks_nothing():
    assert detect(bundled(), noise(0.05)) == ([], 1)


def test_low_scores_in_marked_windows_do_not_excuse_the_window_between_them():
    marking_all = bundled().info.screen.model_copy(update={"threshold": 0})
    model = replace(bundled(), info=bundled().info.model_copy(update={"screen": marking_all}))
    assert detect(model, noise(10.1)) == ([], 20)


class MarkingOneCell:
    """A screen that marks the same time in every window."""

    def __init__(self, time):
        self.marks = np.zeros((16, 8, 1), np.float32)
        self.marks[time] = 1

    def __call__(self, picture):
        return self.marks


@pytest.mark.parametrize(("time", "scored"), [(1, 20), (5, 11), (10, 11), (14, 20)])
def test_only_a_mark_near_an_edge_has_the_window_between_scored(time, scored):
    model = replace(bundled(), screen_network=MarkingOneCell(time))
    assert detect(model, noise(10.1)) == ([], scored)


def test_a_clear_pass_needs_little_more_than_every_second_window():
    sound = add_bat(noise(12), 0.05, 11.95)
    events, windows = detect(bundled(), sound)
    assert windows <= 14
    assert sum(each.calls for each in events) == round(11.9 / 0.13) + 1


def test_a_model_without_a_screen_scores_every_window():
    info = bundled().info.model_copy(update={"screen": None})
    model = Model.from_bytes(pack(bytes(flatbuffer_in(bundled().content)), info))
    assert detect(model, noise(10.1)) == ([], 20)


def test_a_threshold_below_what_the_screen_was_made_for_has_every_window_scored():
    assert detect(bundled().with_thresholds({"small_mammal": 0.45}), noise(10.1)) == ([], 20)


def test_whoever_asks_for_the_scores_of_every_window_gets_the_networks_own():
    def scores(model):
        told = []
        detect(model, noise(4), on_window=lambda start_s, cells: told.append(cells))
        return np.array(told)

    assert scores(bundled()).any()
    assert np.array_equal(scores(bundled()), scores(without_screen(bundled())))


@pytest.mark.parametrize("at_s", [2.46, 2.72, 2.94, 2.97, 2.995, 3.02])
def test_one_call_is_found_wherever_it_lies_among_the_windows(at_s):
    sound = add_call(noise(6), at_s, 0.06, lambda along: 68e3 + 13e3 * np.sin(2.6 * along))
    expected, _ = detect(without_screen(bundled()), sound)
    assert [each.label for each in expected] == ["small_mammal"]
    assert detect(bundled(), sound)[0] == expected


def test_a_mouse_is_found_in_the_middle_of_a_pass():
    sound = add_mouse(add_bat(noise(8), 0.1, 4.5), 2.7, 3.3)
    expected, _ = detect(without_screen(bundled()), sound)
    assert [each.label for each in expected] == ["bat", "small_mammal"]
    assert_same_calls(detect(bundled(), sound)[0], expected)


@settings(max_examples=12)
@given(
    st.lists(st.tuples(st.floats(0.7, 3), st.integers(2 * RATE, 6 * RATE)), min_size=1, max_size=3)
)
def test_a_triggered_recording_gives_its_calls_whichever_windows_are_missing(pieces):
    parts = [
        part
        for length_s, skipped in pieces
        for part in (add_bat(noise(length_s), 0.1, length_s - 0.1), skipped)
    ]
    events, _ = detect(bundled(), *parts)
    assert_same_calls(events, detect(without_screen(bundled()), *parts)[0])
    assert detect(bundled(), *parts, hops_at_once=7)[0] == events


def test_a_screen_that_does_not_run_is_refused():
    screen = bundled().info.screen.model_copy(update={"network": b"no network here"})
    info = bundled().info.model_copy(update={"screen": screen})
    with pytest.raises(UserError, match=r"mine\.tflite.*does not run"):
        Model.from_bytes(pack(bytes(flatbuffer_in(bundled().content)), info), "mine.tflite")
