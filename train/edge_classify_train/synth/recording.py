"""What a place and a recorder do to a wave, whatever made it: reverberation and overload."""

import numpy as np
import scipy.fft
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.synth.signals import RATE, Wave, decay, gain, hiss, log_uniform, pick

_REVERBERANT, _OVERLOADED = 0.45, 0.22
_RECORDER_RATES = {RATE: 3, 192_000: 1, 250_000: 2, 384_000: 3, 500_000: 1}
_DEEPEST = 1e-12  # Of the peak. Far below any floor, and slow to compute with.


def record(wave: Wave, front_end: FrontEnd, rng: Generator) -> Power:
    """The wave's power, with its peak at 1.

    A front end for audible sound hears the wave slowed down, until their highest frequencies meet.
    """
    rate = heard_rate(front_end)
    if rng.random() < _REVERBERANT:
        wave = reverberant(wave, log_uniform(rng, 0.002, 0.04), rng)
    if rate == RATE and rng.random() < _OVERLOADED:
        rate = pick(rng, _RECORDER_RATES)  # Aliases fold at half the recorder's own rate.
        length = scipy.fft.next_fast_len(len(wave) // 512 + 1, real=True) * 512
        wave = scipy.fft.irfft(scipy.fft.rfft(wave, length), length * rate // RATE)
        wave = overloaded(wave, rng.uniform(1, 32), rng)
    power = np.nan_to_num(spectrogram(wave, rate, front_end))
    power /= power.max(initial=0) or 1
    power[power < _DEEPEST] = 0
    return power


def heard_rate(front_end: FrontEnd) -> int:
    return RATE if is_ultrasonic(front_end) else round(2 * front_end.high_hz)


def is_ultrasonic(front_end: FrontEnd) -> bool:
    return front_end.high_hz >= 48_000


def reverberant(
    wave: Wave, time_constant_s: float, rng: Generator, tail_gain: tuple[float, float] = (0.03, 1.2)
) -> Wave:
    """With a few reflections, which cut notches into a sweep, and a tail that loses its top."""
    samples = round((0.05 + 8 * time_constant_s) * RATE)
    tail = hiss(rng, samples) * decay(samples, time_constant_s)
    tail *= log_uniform(rng, *tail_gain) / np.linalg.norm(tail)
    for _ in range(rng.integers(4)):
        tail[round(log_uniform(rng, 0.00003, 0.05) * RATE)] += gain(rng.uniform(-25, -2))
    length = scipy.fft.next_fast_len(len(wave) + samples, real=True)
    duller = np.linspace(1, log_uniform(rng, 0.03, 1), length // 2 + 1, dtype=np.float32)
    response = 1 + scipy.fft.rfft(tail, length) * duller
    result: Wave = scipy.fft.irfft(scipy.fft.rfft(wave, length) * response, length)[: len(wave)]
    return result


def overloaded(wave: Wave, excess_db: float, rng: Generator) -> Wave:
    """Clipped so far under its peak. An uneven limit adds even harmonics to the odd ones."""
    peak = float(np.abs(wave).max())
    limit = peak / gain(excess_db)
    noisy = wave + peak * gain(rng.uniform(-75, -35)) * hiss(rng, len(wave))
    clipped = noisy.clip(-limit * (rng.uniform(0.7, 1) if rng.random() < 0.4 else 1), limit)
    return np.asarray(clipped - (noisy - wave))  # Only what the noise did to the clipping stays.
