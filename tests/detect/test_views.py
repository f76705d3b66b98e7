import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.views import above_steady_sound

FRONT_END = FrontEnd(columns=64, bands=32, level="peak", range_db=80, view="soundscape")


def soundscape(gain_by_band_db=0):
    """A call 20 dB above the background, and a cicada as loud that never pauses."""
    level_db = np.full(FRONT_END.shape, -30, np.float32)
    level_db[10:14, 8:12] = level_db[:, 20:24] = -10
    return 1 + (level_db + gain_by_band_db) / 80


def test_a_call_is_bright_and_a_steady_sound_is_dim():
    shown = above_steady_sound(soundscape(), FRONT_END)
    call, cicada, background = shown[12, 10], shown[40, 22], shown[40, 10]
    assert call > 0.9 and 0.2 > cicada > background + 0.04


@pytest.mark.parametrize(("range_db", "fainter"), [(100, 20 / 28), (80, 1)])
def test_a_loud_call_keeps_its_shape_as_far_as_the_range_allows(range_db, fainter):
    level_db = np.full(FRONT_END.shape, -30, np.float32)
    level_db[10:14, 8:12], level_db[14:18, 8:12] = -2, -10
    front_end = FRONT_END.model_copy(update={"range_db": range_db})
    shown = above_steady_sound(1 + level_db / range_db, front_end)
    assert shown[[12, 16], 10] == pytest.approx([1, 0.1 + 0.9 * fainter], abs=0.001)


def test_a_recorders_response_changes_the_view_little():
    tilted = above_steady_sound(soundscape(np.linspace(10, -10, 32)), FRONT_END)
    assert tilted == pytest.approx(above_steady_sound(soundscape(), FRONT_END), abs=0.06)


def test_a_short_recording_is_repeated_and_an_empty_one_is_dark():
    picture = soundscape()
    picture[32:] = 0
    shown = above_steady_sound(picture, FRONT_END)
    assert shown[33:] == pytest.approx(shown[1:32]) and shown[44, 10] > 0.9
    assert not above_steady_sound(0 * picture, FRONT_END).any()
