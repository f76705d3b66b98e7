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
    return replace(model, screen=None)


def spans_s(events):
    return np.array([(each.offset_s, each.offset_s + each.duration_s) for each in events])


def assert_same_calls(events, expected):
    assert [each.label for each in events] == [each.label for each in expected]
    assert spans_s(events) == pytest.approx(spans_s(expected), abs=0.012)


def test_hiss_needs_no_network():
    assert detect(bundled(), noise(30)) == ([], 0)


def test_a_clip_is_scored_though_the_screen_marks_nothing():
    assert detect(bundled(), noise(0.05)) == ([], 1)


class OneCell:
    """A network that gives one cell in every window the same score, and zeros elsewhere."""

    def __init__(self, time, score, row=1):
        self.scores, self.windows = np.zeros((16, 8, 3), np.float32), 0
        self.scores[time, row] = score

    def __call__(self, picture):
        self.windows += 1
        return self.scores


def with_screen(**parts):
    return replace(bundled(), screen=bundled().screen._replace(**parts))


def test_low_scores_in_marked_windows_do_not_excuse_the_window_between_them():
    assert detect(with_screen(least_mark=0), noise(10.1)) == ([], 20)


def test_low_scores_of_the_small_copy_do_not_excuse_the_window_beyond_a_marked_edge():
    copy = OneCell(8, 0)
    assert detect(with_screen(marker=OneCell(14, 0.5), small_copy=copy), noise(10.1)) == ([], 0)
    assert copy.windows == 20


@pytest.mark.parametrize(("time", "scored"), [(1, 20), (5, 11), (10, 11), (14, 20)])
def test_only_a_mark_near_an_edge_has_the_window_between_scored(time, scored):
    assert detect(with_screen(marker=OneCell(time, 1)), noise(10.1)) == ([], scored)


@pytest.mark.parametrize(
    ("mark", "row", "score_of_copy", "copied", "scored"),
    [
        (0.01, 3, 0.9, 0, 0),
        (0.5, 3, 0.1, 11, 0),
        (0.5, 3, 0.25, 11, 11),
        (0.5, 4, 0, 0, 11),
        (0.9, 3, 0, 0, 11),
    ],
)
def test_the_small_copy_decides_only_on_unsure_low_marks(mark, row, score_of_copy, copied, scored):
    copy = OneCell(8, score_of_copy)
    model = with_screen(marker=OneCell(8, mark, row), small_copy=copy)
    assert detect(model, noise(10.1)) == ([], scored)
    assert copy.windows == copied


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


@pytest.mark.parametrize("part", ["marker", "small_copy"])
def test_a_screen_that_does_not_run_or_fit_is_refused(part):
    judge = bundled().info.second_look.network
    for network, cause in (b"no network here", "does not run"), (judge, "screen does not fit"):
        screen = bundled().info.screen.model_copy(update={part: network})
        info = bundled().info.model_copy(update={"screen": screen})
        with pytest.raises(UserError, match=rf"mine\.tflite.*{cause}"):
            Model.from_bytes(pack(bytes(flatbuffer_in(bundled().content)), info), "mine.tflite")
