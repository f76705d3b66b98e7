from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage, signal

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.augment import field, macisaac, recorder
from edge_classify_train.augment.air import absorption_db_per_m
from edge_classify_train.augment.protocol import EFFECTS, PAPER_PROTOCOLS, Augmentation, codes_of
from edge_classify_train.augment.scene import Scene

RATE = 256_000
FRONT_END = FrontEnd()


def samples_of(calls=((40_500, 0.4),), noise=0.001, seed=0):
    """A second of hiss, with tones of 40 ms."""
    samples = np.random.default_rng(seed).normal(0, noise, RATE + 512)
    for hz, start_s in calls:
        times = np.arange(round(0.04 * RATE)) / RATE
        tone = 0.1 * signal.windows.tukey(len(times)) * np.sin(2 * np.pi * hz * times)
        samples[round(start_s * RATE) :][: len(tone)] += tone
    return samples


def scene_of(samples, marked=True):
    power = spectrogram(samples, RATE, FRONT_END)
    marks = {"call": np.ones(FRONT_END.shape, bool)} if marked else {}
    return Scene.separate(FRONT_END, power, power, marks, np.random.default_rng(0))


SCENE = scene_of(samples_of())
TWO_TONES = scene_of(samples_of([(20_500, 0.2), (100_500, 0.6)]))
OTHER = scene_of(samples_of([], noise=0.01, seed=1), marked=False)
SECOND_ANIMAL = scene_of(samples_of([(80_500, 0.7)], seed=2))
SECOND_ANIMAL = replace(SECOND_ANIMAL, marks={"second": SECOND_ANIMAL.marks["call"]})
SOUNDS = SimpleNamespace(background=lambda rng: OTHER, any_animal=lambda rng: SECOND_ANIMAL)


def apply(transform, scene=SCENE, seed=0):
    return transform(scene, np.random.default_rng(seed), SOUNDS)


def db(ratio):
    return 10 * np.log10(ratio)


def peak(power):
    return np.unravel_index(np.nanargmax(power), power.shape)


def test_separating_loses_nothing_and_finds_only_the_call():
    assert np.allclose(SCENE.power, spectrogram(samples_of(), RATE, FRONT_END), rtol=1e-4, atol=0)
    assert SCENE.calls[99:111, 37:44].sum() > 0.999 * SCENE.calls.sum()
    assert db(SCENE.ambient.max() / SCENE.calls.max()) < -45


def test_time_shift_wraps_round_within_half_a_second():
    scene = scene_of(samples_of([(40_500, 0.02)]))
    shifted = [apply(macisaac.TimeShift(), scene, seed) for seed in range(20)]
    moves = [(peak(each.calls)[0] - peak(scene.calls)[0]) % 250 for each in shifted]
    assert min(moves) < 60 and max(moves) > 190
    assert all(each.power.sum() == pytest.approx(scene.power.sum(), rel=1e-4) for each in shifted)
    assert abs(peak(apply(macisaac.TimeShift(max_s=0.1)).calls)[0] - peak(SCENE.calls)[0]) <= 25


def test_band_stop_has_the_response_of_a_butterworth_filter():
    stop = macisaac.BandStop(
        centre_hz=(40e3, 40e3), width_of_centre=(0.5, 0.5), slope_db_per_octave=(12, 12)
    )
    filter_ = signal.butter(2, [30e3, 50e3], "bandstop", analog=True)
    expected = np.abs(signal.freqs(*filter_, SCENE.front_end.band_centres_hz)[1]) ** 2
    assert apply(stop).power[0] / SCENE.power[0] == pytest.approx(expected, rel=1e-3)


def test_time_mask_silences_one_stretch():
    [silent] = np.nonzero(apply(macisaac.TimeMask(duration_s=(0.1, 0.1))).power.sum(axis=1) == 0)
    assert (len(silent), np.ptp(silent)) == (25, 24)


def test_gaussian_noise_equals_adding_it_to_the_samples():
    noisy = samples_of() + np.random.default_rng(5).normal(0, 0.012, RATE + 512)
    ours, truth = apply(macisaac.GaussianNoise(amplitude=(0.012, 0.012))), scene_of(noisy)
    assert abs(db(ours.power[:90].mean() / truth.power[:90].mean())) < 0.1
    assert ours.picture().max() == pytest.approx(truth.picture().max(), abs=0.03)


def test_background_noise_equals_adding_the_samples():
    mixed = scene_of(0.8 * samples_of() + 0.5 * samples_of([], noise=0.01, seed=1))
    ours = apply(macisaac.BackgroundNoise(call_gain=(0.8, 0.8), noise_gain=(0.5, 0.5)))
    assert np.abs(db(ours.power.mean(axis=0) / mixed.power.mean(axis=0))).max() < 0.5


def test_air_absorption_matches_the_standard_s_table():
    # ISO 9613-2, table 2: dB/km at the exact centres of the 1, 2, 4 and 8 kHz octaves.
    hz = 1000 * 10 ** (0.3 * np.arange(4))
    assert 1000 * absorption_db_per_m(hz, 20, 70) == pytest.approx([5.0, 9.0, 22.9, 76.6], rel=0.01)
    assert 1000 * absorption_db_per_m(hz, 10, 70) == pytest.approx([3.7, 9.7, 32.8, 117], rel=0.02)


def test_air_takes_high_calls_first_and_leaves_the_hiss():
    air = field.AirAbsorption(distance_m=(5, 5), temperature_c=(20, 20), humidity_percent=(50, 50))
    after = apply(air, TWO_TONES)
    loss_db = db(TWO_TONES.calls.sum(axis=0)[[20, 100]] / after.calls.sum(axis=0)[[20, 100]])
    assert loss_db == pytest.approx([2.7, 16.5], abs=0.3)
    assert np.array_equal(after.ambient, TWO_TONES.ambient)


def test_an_echo_comes_later_and_weaker():
    echoes = field.Echoes(delay_s=(0.1, 0.1), echo_loss_db=(10, 10), tail_loss_db=(90, 90))
    by_column = apply(echoes).calls.sum(axis=1)
    assert db(by_column[100:110].sum() / by_column[125:135].sum()) == pytest.approx(10, abs=1)
    assert by_column[:95].sum() == pytest.approx(SCENE.calls[:95].sum())


def test_a_tail_fades_by_sixty_decibels_in_the_reverberation_time():
    echoes = field.Echoes(echo_loss_db=(90, 90), reverberation_s=(0.4, 0.4))
    by_column = apply(echoes).calls[:, 40]
    assert np.polyfit(np.arange(75) * 0.004, db(by_column[115:190]), 1)[0] == pytest.approx(
        -150, abs=8
    )


def test_a_microphone_colours_the_calls_within_its_bounds():
    before = TWO_TONES.calls.sum(axis=0)[[20, 100]]
    coloured = [apply(field.MicrophoneResponse(max_db=6), TWO_TONES, seed) for seed in range(20)]
    gains_db = db(np.array([each.calls.sum(axis=0)[[20, 100]] / before for each in coloured]))
    assert np.abs(gains_db).max() <= 6.01
    assert np.abs(gains_db[:, 0] - gains_db[:, 1]).max() > 4


@pytest.mark.parametrize("snr_db", [20, 35])
def test_mixing_sets_the_ratio_over_the_new_background(snr_db):
    mixed = apply(field.Mix(snr_db=(snr_db, snr_db)))
    assert mixed.picture().max() * FRONT_END.range_db == pytest.approx(snr_db, abs=0.5)
    assert np.array_equal(mixed.ambient, OTHER.power)


def test_band_limit_leaves_what_a_slower_recorder_would():
    limited = [
        apply(recorder.BandLimit(), TWO_TONES, seed).picture().any(axis=0) for seed in range(20)
    ]
    assert {48, 96, 125} < {heard.sum() for heard in limited} <= set(range(48, 129))
    assert all(heard[: heard.sum()].all() for heard in limited)


def test_overload_adds_the_third_harmonic_where_a_clipped_wave_has_it():
    tone = scene_of(samples_of([(20_500, 0.4)]))
    clipped = scene_of(samples_of([(20_500, 0.4)]).clip(-0.02, 0.02)).calls.sum(axis=0)
    ours = apply(recorder.Overload(excess_db=(14, 14)), tone).calls.sum(axis=0)
    third_db = [db(each[60:63].sum() / each[19:22].sum()) for each in (ours, clipped)]
    assert third_db[0] == pytest.approx(third_db[1], abs=3)


def test_two_animals_keep_their_own_labels():
    sample = Augmentation(protocol="CHORUS", chorus={"probability": 1, "snr_db": (30, 30)}).apply(
        SCENE, "call", np.random.default_rng(0), SOUNDS
    )
    bands = {label: np.median(np.nonzero(points)[1]) for label, points in sample.calls.items()}
    assert bands == pytest.approx({"call": 40, "second": 80}, abs=1)


def test_a_single_call_is_repeated_into_a_bout_with_its_marks():
    clip = apply(recorder.ShortClip(tight=1))
    assert 8 <= np.count_nonzero(~np.isnan(clip.ambient[:, 0])) <= 20
    bout = apply(field.Repeat(gap_s=(0.1, 0.1)), clip)
    assert 5 <= ndimage.label(bout.calls[:, 40] > 0.01 * clip.calls.max())[1] <= 9


def test_a_trigger_leaves_gaps_and_keeps_the_loudest_moment():
    kept = apply(recorder.TriggerGaps()).power
    assert np.isnan(kept).any() and np.nanmax(kept) == SCENE.power.max()


def test_variation_keeps_pitch_and_tempo_within_bounds():
    varied = [apply(field.Variation(), TWO_TONES, seed).calls for seed in range(20)]
    bands = [60 + peak(each[:, 60:])[1] for each in varied]
    gaps = [peak(each[:, 60:])[0] - peak(each[:, :60])[0] for each in varied]
    assert 95 <= min(bands) < 99 < 101 < max(bands) <= 106
    assert 78 <= min(gaps) < 95 < 105 < max(gaps) <= 130


def test_solo_keeps_one_call_whole():
    energy = apply(field.Solo(), TWO_TONES).calls.sum(axis=0)[[20, 100]]
    shares = energy / TWO_TONES.calls.sum(axis=0)[[20, 100]]
    assert sorted(shares) == pytest.approx([0, 1], abs=0.001)


def test_a_short_clip_keeps_its_call_and_nothing_else_is_recorded():
    short = apply(recorder.ShortClip(share_of_window=(0.2, 0.2), tight=0))
    assert np.flatnonzero(~np.isnan(short.power[:, 0])).tolist() == list(range(51))
    assert np.nanmax(short.power) == SCENE.power.max()


@pytest.mark.parametrize(
    "erasing",
    [
        {"protocol": "TM", "time_mask": {"duration_s": (0.5, 1)}},
        {
            "protocol": "BSF",
            "band_stop": {"centre_hz": (41e3, 44e3), "slope_db_per_octave": (24, 48)},
        },
        {"protocol": "G", "gaussian_noise": {"amplitude": (0.3, 3)}},
        {"protocol": "MIX", "mix": {"snr_db": (0, 10), "probability": 1}},
    ],
)
def test_no_effect_erases_the_call_and_keeps_the_label(erasing):
    augmentation = Augmentation(**erasing)
    [transform] = augmentation.transforms

    def call_db(picture):
        return picture[101:109, 40].max() * FRONT_END.range_db

    assert min(call_db(apply(transform, seed=seed).picture()) for seed in range(10)) < 7
    for seed in range(10):
        sample = augmentation.apply(SCENE, "call", np.random.default_rng(seed), SOUNDS)
        assert "call" in sample.calls
        assert call_db(sample.picture) > 7


def test_another_label_is_dropped_with_its_call():
    low, high = np.zeros((2, *FRONT_END.shape), bool)
    low[:, :60] = high[:, 60:] = True
    scene = Scene(
        FRONT_END, TWO_TONES.calls, TWO_TONES.ambient, TWO_TONES.history, {"low": low, "high": high}
    )
    limit = Augmentation(protocol="LIMIT", band_limit={"probability": 1})
    samples = [limit.apply(scene, "low", np.random.default_rng(seed), None) for seed in range(20)]
    assert {("high" in each.calls, each.picture[:, 100].any()) for each in samples} == {
        (True, True),
        (False, False),
    }


def test_the_paper_s_twenty_protocols_are_distinct_and_every_effect_repeats_with_its_seed():
    assert len({frozenset(codes_of(name)) for name in PAPER_PROTOCOLS}) == 20
    everything = Augmentation(protocol="+".join(EFFECTS))
    first, again, other = (
        everything.apply(SCENE, "call", np.random.default_rng(seed), SOUNDS).picture
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
