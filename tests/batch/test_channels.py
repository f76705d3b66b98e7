from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify.batch.analysis import without_repeats
from edge_classify.detect.events import CallSpan
from edge_classify.store.records import Detection
from tests.support.surveys import call

FIRST = Detection(0, call(offset_s=1, duration_s=0.4, score=0.8))


@pytest.mark.parametrize(
    ("other", "is_same_sound"),
    [
        (Detection(1, call(offset_s=1.01, duration_s=0.4)), True),
        (Detection(1, call(offset_s=0.2, duration_s=3)), True),
        (Detection(1, call(offset_s=1.41, duration_s=0.005)), True),
        (Detection(1, call(offset_s=1.35, duration_s=0.4)), False),
        (Detection(1, call(offset_s=1.01, duration_s=0.4, khz=80)), False),
        (Detection(1, call("insect", offset_s=1.01, duration_s=0.4)), False),
        (Detection(0, call(offset_s=1.41, duration_s=0.005)), False),
    ],
)
def test_only_the_better_of_two_hearings_is_kept(other, is_same_sound):
    assert without_repeats([FIRST, other]) == ([other] if is_same_sound else [FIRST, other])


def heard(channel, numbers, score):
    """These calls of a bout, which has one every second."""
    event = call(offset_s=numbers[0], duration_s=len(numbers) - 0.9, score=score)
    return Detection(channel, event.with_calls([CallSpan(n, n + 0.1, 45e3) for n in numbers]))


def test_one_loud_call_does_not_replace_the_bout_that_holds_it():
    kept = without_repeats([heard(0, range(5), score=0.7), heard(1, [2], score=0.9)])
    assert kept == [heard(0, range(5), score=0.9)]


def test_a_channel_that_was_set_aside_hides_no_call_of_another():
    bout, clear = heard(0, range(5), score=0.55), heard(1, [2, 3], score=0.95)
    kept = without_repeats([Detection(0, replace(bout.event, false_alarm=True)), clear])
    assert [each for each in kept if not each.event.false_alarm] == [clear]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 20), st.integers(1, 5)), max_size=4))
def test_each_call_counts_once_however_the_channels_part_the_bout(hearings):
    detections = [
        heard(channel, range(first, min(first + longest, start + count)), 0.5 + first % 5 / 10)
        for channel, (start, count, longest) in enumerate(hearings)
        for first in range(start, start + count, longest)
    ]
    every = {span.start_s for each in detections for span in each.event.call_spans}
    kept = [each.event for each in without_repeats(detections)]
    assert [span.start_s for event in kept for span in event.call_spans] == sorted(every)
    for event in kept:
        assert event.offset_s == event.call_spans[0].start_s
        assert event.duration_s == pytest.approx(event.calls - 0.9)
