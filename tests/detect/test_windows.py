import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.picture import picture_at
from edge_classify.detect.spectrogram import spectrogram
from edge_classify.detect.windows import windows
from tests.support.sounds import add_call, noise

PLAIN = FrontEnd()


def pictures(samples, rate=250_000, front_end=PLAIN):
    return np.array([window.picture for window in windows(samples, rate, front_end)])


@pytest.mark.parametrize("rate", [96_000, 192_000, 250_000, 312_500, 333_333, 384_000, 960_000])
def test_a_call_has_the_same_place_and_level_at_every_rate(rate):
    def view(rate):
        return pictures(add_call(noise(1, rate), 0.4, 0.1, 40_400, rate), rate)[0]

    seen, reference = view(rate), view(256_000)
    columns, bands = np.nonzero(seen > seen.max() - 0.1)
    assert set(bands) == {40}
    assert (columns.min(), columns.max()) == (pytest.approx(102, abs=1), pytest.approx(122, abs=1))
    assert 60 * seen.max() == pytest.approx(60 * reference.max(), abs=2)
    assert not seen[:, rate // 2000 :].any()


def test_sound_above_the_view_is_left_out_and_does_not_fold_back():
    loud = add_call(noise(1, 384_000), 0.4, 0.1, 150_000, 384_000)
    assert pictures(loud, 384_000).max() * 60 < 12


@pytest.mark.parametrize(("gain", "offset"), [(1e-4, 0), (3e4, 0), (1, 0.3), (0.1, -0.02)])
def test_gain_and_dc_offset_change_nothing(gain, offset):
    samples = add_call(noise(2), 0.4, 0.1, 40_000)
    assert np.abs(pictures(samples * gain + offset) - pictures(samples)).max() < 0.001


@pytest.mark.parametrize(
    ("seconds", "starts"),
    [(0.002, []), (0.02, [0]), (0.7, [0]), (1.2, [0, 125]), (2, [0, 125, 250])],
)
def test_windows_cover_a_recording_to_its_end(seconds, starts):
    assert [each.first_column for each in windows(noise(seconds), 250_000, PLAIN)] == starts


@pytest.mark.parametrize("value", [0, 0.25, np.nan, np.inf])
def test_what_is_not_sound_is_not_shown_to_the_network(value):
    assert not len(pictures(np.full(500_000, value, np.float32)))


def test_zero_fill_does_not_lower_the_noise_floor():
    samples = noise(3)
    samples[:400_000] = 0
    assert pictures(samples).max() * 60 < 13


def test_a_steady_tone_is_floor_but_a_three_second_call_is_not():
    samples = add_call(noise(8), 4, 3, 22_400)
    samples += 0.05 * np.sin(2 * np.pi * 50_400 / 250_000 * np.arange(len(samples)))
    within_the_call = pictures(samples)[10] * 60
    assert within_the_call[:, 22].min() > 40
    assert within_the_call[:, 50].max() < 3


def test_a_call_that_fills_a_short_clip_stays_visible():
    assert pictures(add_call(noise(0.05), 0, 0.05, 60_400))[0, 3:9, 60].min() * 60 > 40


def test_training_draws_the_pictures_that_the_detector_draws():
    samples = add_call(noise(3), 1.4, 0.1, 40_000)
    power = spectrogram(samples, 250_000, PLAIN)
    for window in windows(samples, 250_000, PLAIN):
        assert np.allclose(picture_at(power, window.first_column, PLAIN), window.picture, atol=1e-5)


@pytest.mark.parametrize("scale", ["linear", "mel"])
@pytest.mark.parametrize("rate", [16_000, 44_100])
def test_other_bands_put_a_tone_where_their_edges_say(scale, rate):
    front_end = FrontEnd(
        frame_s=0.032, low_hz=90, high_hz=7000, bands=48, scale=scale, level="peak",
        min_sample_rate=16_000,
    )  # fmt: skip
    [seen] = pictures(add_call(noise(4, rate), 1, 1, 3000, rate), rate, front_end)
    band = seen.sum(axis=0).argmax()
    assert front_end.band_edges_hz[band] - 32 < 3000 < front_end.band_edges_hz[band + 1] + 32
    assert seen.max() == pytest.approx(1)
