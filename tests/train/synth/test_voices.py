import numpy as np
import pytest

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.synth import bats, insects, machines, mammals, surroundings
from edge_classify_train.synth.recording import overloaded, reverberant
from edge_classify_train.synth.signals import RATE, whistle
from edge_classify_train.synth.voices import LOOKALIKES, VOICES

EVERY_VOICE = {each: 1 for group in (*VOICES.values(), *LOOKALIKES.values()) for each in group}


def powers(voice, seconds=1.2, count=9):
    for seed in range(count):
        wave = voice(np.random.default_rng(seed), seconds)
        yield np.nan_to_num(spectrogram(wave, RATE, FrontEnd()))


@pytest.mark.parametrize("voice", EVERY_VOICE)
def test_every_voice_is_seeded_sound_of_the_length_asked_for(voice):
    first, again, other = (voice(np.random.default_rng(seed), 1.2) for seed in (1, 1, 2))
    assert (first.shape, first.dtype) == ((round(1.2 * RATE),), np.float32)
    assert np.isfinite(first).all()
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("voice", "pitch_khz", "call_ms"),
    [
        (mammals.house_mouse, (55, 90), (15, 120)),
        (mammals.wood_mouse, (30, 40), (30, 200)),
        (mammals.sustained_calls, (13, 24), (80, 200)),
        (mammals.gerbil, (30, 45), (120, 300)),
        (mammals.shrew, (5, 20), (10, 150)),
        (bats.free_tailed, (22, 45), (8, 60)),
        (mammals.rat_long_calls, (20, 27), (300, 3000)),
        (mammals.rat_level_calls, (20, 27), (300, 3000)),
        (bats.echoing_flat_calls, (15, 25), (30, 200)),
        (bats.hockey_sticks, (20, 70), (4, 20)),
        (bats.horseshoe, (70, 120), (16, 70)),
        (insects.rasp, (10, 55), (4, 3000)),
        (surroundings.birdsong, (2, 11), (12, 400)),
        (machines.drifting_tone, (12, 120), (2900, 3000)),
    ],
)
def test_typical_pitch_and_call_length_are_the_published_ones(voice, pitch_khz, call_ms):
    pitches, lengths = [], []
    for power in powers(voice, 3):
        pitches.append(power.sum(axis=0).argmax())
        sounding = np.pad(power.max(axis=1) > 1e-3 * power.max(), 1)
        starts, ends = np.flatnonzero(np.diff(sounding)).reshape(-1, 2).T
        lengths.append(4 * np.median(ends - starts))
    assert pitch_khz[0] <= np.median(pitches) <= pitch_khz[1]
    assert call_ms[0] <= np.median(lengths) <= call_ms[1]


def test_harmonics_above_half_the_rate_fold_back_only_as_loud_as_asked():
    def folded_db(alias_db):
        wave = whistle(np.full(25_600, 90_500.0), np.ones(25_600), [0, 0], alias_db)
        power = spectrogram(wave, RATE, FrontEnd()).mean(axis=0)
        return 10 * np.log10(power[74:76].sum() / power[90])

    assert folded_db(-20) == pytest.approx(-20, abs=0.5)
    assert folded_db(-90) < -80


def test_overload_adds_odd_harmonics_that_fold_back():
    tone = whistle(np.full(25_600, 50_500.0), np.ones(25_600))
    power = spectrogram(overloaded(tone, 20, np.random.default_rng(2)), RATE, FrontEnd()).mean(
        axis=0
    )
    assert 10 * np.log10(power[104] / power[50]) == pytest.approx(-9.5, abs=1)  # 256 - 151.5 kHz


def test_reverberation_follows_a_call_and_dies_away():
    call = np.pad(whistle(np.full(2560, 30_500.0), np.hanning(2560)), 64_000)
    level = np.abs(reverberant(call, 0.02, np.random.default_rng(0)))
    before, after, late = (level[first:][:10_000].max() for first in (50_000, 80_000, 115_000))
    assert after > 10 * max(before, late)
