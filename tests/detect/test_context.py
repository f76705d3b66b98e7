"""The views that the second look is given."""

import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify.detect.context import FRONT_END, VIEWS_SHAPE, levels_of, views
from edge_classify.detect.windows import windows
from tests.support.sounds import add_call, noise

RATE = 250_000
CLOSE, WIDE = 0, 2


def test_windows_are_joined_at_their_own_times_with_zeros_where_nothing_was_recorded():
    sound = add_call(noise(6), 4.4, 0.04, 40_500)
    sound[RATE : 4 * RATE] = 0
    levels = levels_of(list(windows(sound, RATE, FRONT_END)))
    assert len(levels) == pytest.approx(1500, abs=1)
    assert not levels[255:995].any() and levels[:245].any(axis=1).all()
    assert np.flatnonzero(levels[:, 40] > 120) == pytest.approx(range(1100, 1110), abs=1)


def test_the_close_views_show_the_call_then_its_like_and_then_the_loudest_other_sound():
    levels, rise = np.zeros((1200, 128), np.uint8), np.arange(-4, 5)
    levels[600 + rise, 50 + rise] = 150 - 10 * abs(rise)
    levels[900 + rise, 50 + rise] = 100 - 10 * abs(rise)
    levels[300, 40:60] = 250
    call, likest, loudest, _ = np.moveaxis(views(levels, 592, 48)[CLOSE], 2, 0)
    assert (call[32, 16], likest[32, 16]) == (150, 100)
    assert np.array_equal(call > 0, likest > 0)
    assert (loudest[32, 6:26] == 250).all()


def test_the_longest_views_reach_two_seconds_each_way():
    levels = np.zeros((2000, 128), np.uint8)
    levels[999:1002, 50] = 100, 200, 100
    levels[[480, 500, 1500, 1520], 10] = 99
    columns, bands = np.nonzero(views(levels, 992, 48)[WIDE, ..., 2])
    assert columns[bands == 2].tolist() == [0, 63]


@given(st.integers(1, 700), st.floats(0, 1), st.integers(0, 7))
def test_a_call_may_lie_anywhere_in_a_picture_of_any_length(columns, place, row):
    levels, column = np.zeros((columns, 128), np.uint8), round(place * (columns - 1))
    levels[column, 16 * row + 15] = 200
    drawn = views(levels, column // 16 * 16, 16 * row)
    assert drawn.shape == VIEWS_SHAPE
    assert drawn[CLOSE, 31:34, 15:18, 0].max() == 200


def test_the_views_stay_those_that_models_were_trained_on():
    levels = (np.arange(1300 * 128, dtype=np.int64) ** 2 % 1_000_003 % 200).astype(np.uint8)
    assert zlib.crc32(views(levels.reshape(-1, 128), 640, 32).tobytes()) == 3885915963
