from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_classify.detect.detector import Detector
from edge_classify.detect.events import MAX_EVENT_S, EventTracker
from edge_classify.detect.faint_events import FaintTracker
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.model import Model
from edge_classify.detect.windows import Window, windows
from tests.support.sounds import add_bat, add_call, add_mouse, noise

RATE = 250_000
model = cache(Model.load)


def detect(*parts, rate=RATE, **options):
    """Each part is samples, or a number of frames that were not recorded."""
    detector, events = Detector(model(), rate, **options), []
    for part in parts:
        events += detector.skip(part) if isinstance(part, int) else detector.feed(part)
    return sorted(events + detector.finish(), key=lambda event: (event.offset_s, event.label))


def span_s(event):
    return event.offset_s, event.offset_s + event.duration_s


@cache
def night():
    return add_mouse(add_bat(noise(6.3), 0.7, 2.2), 3.8, 4.9)


def test_events_have_the_time_and_band_of_their_calls():
    bat, mouse = detect(night())
    assert (bat.label, mouse.label) == ("bat", "small_mammal")
    assert span_s(bat) == pytest.approx((0.7, 2.2), abs=0.012)
    assert span_s(mouse) == pytest.approx((3.8, 4.9), abs=0.012)
    assert (bat.low_hz, bat.high_hz) == pytest.approx((27e3, 43e3), abs=3e3)
    assert (mouse.low_hz, mouse.high_hz) == pytest.approx((68e3, 84e3), abs=3e3)


def test_a_bat_and_a_mouse_in_one_second_are_two_events_with_their_own_bands():
    both = add_mouse(add_bat(noise(1), 0.05, 0.95), 0.1, 0.9)
    bat, mouse = detect(both)
    assert (bat.label, mouse.label) == ("bat", "small_mammal")
    assert bat.high_hz < 50e3 < 60e3 < mouse.low_hz


@settings(max_examples=15)
@given(st.lists(st.integers(0, len(night())), max_size=40))
def test_block_size_changes_nothing(cuts):
    assert detect(*np.split(night(), sorted(cuts))) == detect(night())


@pytest.mark.parametrize("hops", [2, 12, 100])
def test_taking_several_hops_at_once_changes_nothing(hops):
    parts = add_bat(noise(13), 0.3, 12.5), 3 * RATE, night()
    assert detect(*parts, hops_at_once=hops) == detect(*parts)


@pytest.mark.parametrize(("gain", "offset"), [(0.01, 0), (15, 0), (1, 0.2)])
def test_gain_and_dc_offset_change_nothing(gain, offset):
    for event, expected in zip(detect(night() * gain + offset), detect(night()), strict=True):
        assert (event.label, span_s(event)) == (expected.label, span_s(expected))
        assert event.score == pytest.approx(expected.score, abs=0.01)


def test_integer_samples_give_what_their_floats_give():
    counts = (night() * 32768).astype(np.int16)
    assert detect(counts) == detect(counts / 32768)


@pytest.mark.parametrize("rate", [96_000, 192_000, 333_333, 384_000, 500_000])
def test_times_are_true_at_every_rate(rate):
    [event] = detect(add_bat(noise(9, rate), 7, 8, rate), rate=rate)
    assert span_s(event) == pytest.approx((7, 8), abs=0.012)


def test_a_short_file_and_a_last_partial_window_are_analysed():
    [short] = detect(add_mouse(noise(0.3), 0.03, 0.27))
    [late] = detect(add_mouse(noise(3.3), 3.03, 3.27))
    assert span_s(short) == pytest.approx((0.03, 0.27), abs=0.012)
    assert span_s(late) == pytest.approx((3.03, 3.27), abs=0.012)


def test_long_activity_becomes_bounded_events_that_do_not_overlap():
    events = detect(add_bat(noise(17), 0.5, 16.5))
    assert len(events) == 4
    assert max(event.duration_s for event in events) <= MAX_EVENT_S
    assert all(0 <= span_s(b)[0] - span_s(a)[1] + 1e-6 < 0.2 for a, b in pairwise(events))
    assert span_s(events[-1])[1] == pytest.approx(16.5, abs=0.012)


@settings(max_examples=10)
@given(st.integers(2 * RATE, 10**12))
def test_skipped_time_moves_later_events_and_parts_them_from_earlier_ones(frames):
    passing = add_bat(noise(1.2), 0.1, 1.1)
    before, after = detect(passing, frames, passing)
    assert span_s(before) == pytest.approx((0.1, 1.1), abs=0.012)
    assert after.offset_s == pytest.approx(1.2 + frames / RATE + 0.1, abs=0.012, rel=0)


def test_an_event_can_be_seen_while_open_and_is_delivered_soon_after_its_end():
    detector, seen_open = Detector(model(), RATE), False
    for first in range(0, len(night()), 2500):
        for event in detector.feed(night()[first : first + 2500]):
            assert seen_open
            assert first / RATE - span_s(event)[1] < 1.6
            return
        seen_open = bool(detector.open_events)
    pytest.fail("no event")


@pytest.mark.parametrize("rate", [96_000, 250_000, 384_000])
def test_hiss_and_silence_give_nothing(rate):
    assert detect(noise(20, rate), np.zeros(rate), noise(0.3, rate), rate=rate) == []


@pytest.mark.parametrize(("resumes", "spans_s"), [(0, [(0.8, 2.2)]), (60, [(0.8, 1), (1.24, 2.2)])])
def test_a_call_that_passes_only_at_both_its_ends_is_one_event_unless_it_pauses(resumes, spans_s):
    sound = np.zeros((625, 128), np.float32)
    sound[200:250, 22] = sound[250 + resumes : 550, 22] = 0.6
    tracker, events = EventTracker("rat", 0.5, FrontEnd(), 0.004, RATE / 2), []
    for first, score in zip(range(0, 500, 125), [0.9, 0.2, 0.9, 0.9], strict=True):
        events += tracker.add(
            Window(first, 250, sound[first : first + 250].copy), np.full((1, 1), score), score
        )
    assert np.allclose([span_s(event) for event in events + tracker.close()], spans_s)


def test_a_call_that_passes_only_at_its_end_is_timed_from_its_beginning():
    sound = np.zeros((750, 128), np.float32)
    sound[:180, 40] = sound[180:560, 22] = 0.6
    tracker = EventTracker("rat", 0.5, FrontEnd(), 0.004, RATE / 2)
    for first, score in zip(range(0, 625, 125), [0, 0, 0, 0, 0.9], strict=True):
        cells = np.zeros((16, 8))
        cells[3] = score
        tracker.add(Window(first, 250, sound[first : first + 250].copy), cells, score)
    assert np.allclose([span_s(event) for event in tracker.close()], [(0.72, 2.24)])


def tracked_spans(calls, scores, cells_scored=16):
    """The columns of the events, faint ones last, if each window gives the sound its score."""
    sound = np.zeros((125 * len(scores) + 125, 128), np.float32)
    for first, end in calls:
        sound[first:end, 22] = 0.6
    settings = "rat", 0.5, FrontEnd(), 0.004, RATE / 2
    tracker, faint_tracker, events, faint = EventTracker(*settings), FaintTracker(*settings), [], []
    for number, score in enumerate(scores):
        window = Window(125 * number, 250, sound[125 * number :][:250].copy)
        cells = np.zeros((16, 8))
        cells[:cells_scored, 1] = score
        events += tracker.add(window, cells, score)
        faint += faint_tracker.add(window, cells, score, tracker.is_open)
    events += tracker.close() + faint + faint_tracker.close()
    return [tuple(round(s / 0.004) for s in span_s(each)) for each in events]


@pytest.mark.parametrize(
    "scores",
    [
        [0.9, 0, 0, 0, 0, 0],
        [0.9, 0, 0, 0, 0.9, 0.9],
        [0.9, 0, 0, 0, 0.4, 0.4],
        [0.4, 0, 0, 0, 0.9, 0.9],
        [0.4, 0, 0, 0, 0.4, 0.4],
    ],
)
def test_a_long_call_is_followed_to_its_end_through_windows_that_do_not_pass(scores):
    assert tracked_spans([(200, 700)], scores) == [(200, 700)]


def test_a_tone_is_followed_also_from_within_a_window():
    assert tracked_spans([(200, 700)], [0.9, 0, 0, 0, 0, 0], cells_scored=14) == [(200, 700)]


def test_a_bat_pass_is_not_lengthened_or_doubled_by_a_rat_that_calls_across_its_ends():
    sound = add_bat(noise(12), 5, 7)
    for start_s in 3.2, 6.7:
        add_call(sound, start_s, 2.5, lambda along: 24e3 - 500 * along)
    bats = [each for each in detect(sound) if each.label == "bat"]
    assert np.allclose([span_s(each) for each in bats], [(5, 7)], atol=0.2)


def test_a_tone_that_passes_once_is_not_followed_for_ever():
    [(first, end)] = tracked_spans([(200, 9000)], [0.9] + [0] * 60)
    assert first == 200 and (end - first) * 0.004 < MAX_EVENT_S


@given(st.lists(st.tuples(st.integers(4, 100), st.integers(3, 500)), min_size=1, max_size=20))
def test_long_activity_is_parted_between_calls_and_no_call_is_in_two_events(pauses_and_calls):
    calls = np.cumsum(pauses_and_calls).reshape(-1, 2).tolist()
    spans = tracked_spans(calls, [0.9] * (calls[-1][1] // 125 + 2))
    firsts, ends = ({call[side] for call in calls} for side in (0, 1))
    assert spans and all(first in firsts and end in ends for first, end in spans)
    assert all(earlier[1] < later[0] for earlier, later in pairwise(spans))
    assert max(end - first for first, end in spans) * 0.004 <= MAX_EVENT_S


def test_a_threshold_of_one_means_the_highest_score_that_int8_can_give():
    [window] = windows(add_bat(noise(1), 0.1, 0.9), RATE, FrontEnd())
    tracker = EventTracker("bat", 1, FrontEnd(), 0.004, RATE / 2)
    tracker.add(window, np.full((1, 1), 255 / 256), 255 / 256)
    assert [event.score for event in tracker.close()] == [0.996]
