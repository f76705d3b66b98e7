"""Weather, movement, birds and people, as an ultrasonic microphone hears them."""

import numpy as np
from numpy.random import Generator

from edge_classify_train.synth.recording import overloaded
from edge_classify_train.synth.signals import (
    RATE,
    Voice,
    Wave,
    beats,
    decay,
    filtered,
    hiss,
    lay,
    log_uniform,
    overtones_db,
    progress,
    shaped,
    silence,
    swell,
    wander,
    whistle,
)


def _impact(rng: Generator, centre_hz: float, ring_s: float) -> Wave:
    samples = round(min(8 * ring_s, 0.06) * RATE) + 256
    strike = np.pad(hiss(rng, samples) * decay(samples, ring_s), (256, 0))
    return filtered(strike, centre_hz, log_uniform(rng, 0.35, 3), rng.uniform(0.8, 2))


def rain(rng: Generator, seconds: float) -> Wave:
    """Drops on leaves and on the case, at random."""
    scene = silence(seconds)
    centre_hz, ring_s = log_uniform(rng, 6e3, 60e3), log_uniform(rng, 0.00005, 0.004)
    drops = [
        _impact(rng, centre_hz * log_uniform(rng, 0.6, 1.6), ring_s * log_uniform(rng, 0.4, 2.5))
        for _ in range(8)
    ]
    for at_s in rng.uniform(0, seconds, 1 + int(seconds * log_uniform(rng, 1, 150))):
        lay(scene, drops[rng.integers(len(drops))], at_s, rng.normal(0, 7))
    return scene


def rustling(rng: Generator, seconds: float) -> Wave:
    """Leaves, grass or cloth: gusts of crackle."""
    samples = len(progress(seconds))
    gusts = rng.uniform(0.2, 0.9) * wander(rng, samples, log_uniform(rng, 1, 25))
    crackle = rng.uniform(0, 0.7) * wander(rng, samples, log_uniform(rng, 80, 1500))
    sound = hiss(rng, samples) * 10 ** (gusts + crackle).astype(np.float32)
    return filtered(sound, log_uniform(rng, 4e3, 50e3), rng.uniform(0.6, 3), rng.uniform(1, 2))


def keys(rng: Generator, seconds: float) -> Wave:
    """Struck metal: a click, and partials in no harmonic order that ring on."""
    scene = silence(seconds)
    clinks = []
    for _ in range(rng.integers(1, 5)):
        ring_s = log_uniform(rng, 0.002, 0.04)
        samples = round(7 * ring_s * RATE)
        clink = hiss(rng, samples) * decay(samples, 0.0004) * rng.uniform(0.5, 4)
        for _ in range(rng.integers(5, 14)):
            turn = np.float32(2 * np.pi * log_uniform(rng, 4e3, 100e3) / RATE)
            partial = np.sin(turn * np.arange(samples, dtype=np.float32))
            lay(clink, partial * decay(samples, ring_s * rng.uniform(0.3, 1)), 0, rng.normal(-6, 6))
        clinks.append(clink)
    for at_s in rng.uniform(0, seconds, 1 + int(seconds * log_uniform(rng, 1, 40))):
        lay(scene, clinks[rng.integers(len(clinks))], at_s, rng.normal(0, 6))
    return scene


def birdsong(rng: Generator, seconds: float) -> Wave:
    """Notes below 10 kHz, whose harmonics reach far above hearing. High notes are purer."""
    scene = silence(seconds)
    pitch_hz, note_s = log_uniform(rng, 1.2e3, 8.5e3), log_uniform(rng, 0.012, 0.4)
    harmonics_db = overtones_db(rng, 10, rng.uniform(2 if pitch_hz < 4e3 else 13, 32))
    repeats = rng.uniform(0, 1)
    note = None
    for at_s in beats(rng, seconds, note_s * log_uniform(rng, 1.2, 6), rng.uniform(0.02, 0.4)):
        if note is None or rng.random() > repeats:
            along = progress(note_s * rng.uniform(0.6, 1.3))
            octaves = rng.normal(0, 0.5) * (along - 0.5) + rng.uniform(0, 0.25) * wander(
                rng, len(along), log_uniform(rng, 10, 200)
            )
            contour_hz = np.minimum(pitch_hz * 2**octaves, 10e3)
            note = whistle(contour_hz, swell(len(along), *rng.uniform(0.1, 0.5, 2)), harmonics_db)
        lay(scene, note, at_s, rng.normal(0, 3))
    return scene


def speech(rng: Generator, seconds: float) -> Wave:
    """Vowels, and the hissed consonants that reach above hearing."""
    scene = silence(seconds)
    voice_hz = rng.uniform(90, 260)
    for at_s in beats(rng, seconds, rng.uniform(0.15, 0.35), 0.4):
        sound = silence(rng.uniform(0.04, 0.2))
        if rng.random() < 0.6:
            sound[:: int(RATE / voice_hz * rng.uniform(0.85, 1.15))] = 100
            sound = filtered(sound, rng.uniform(500, 2500), rng.uniform(0.5, 1.2), 1)
        else:
            sound = filtered(
                hiss(rng, len(sound)), rng.uniform(5e3, 13e3), rng.uniform(0.4, 1), 1.2
            )
        envelope = swell(len(sound), rng.uniform(0.02, 0.4), 0.4).astype(np.float32)
        lay(scene, sound * envelope, at_s, rng.normal(0, 4))
    return scene


def handling(rng: Generator, seconds: float) -> Wave:
    """Knocks and rubbing on the recorder's case, loudest below 25 kHz."""
    scene = silence(seconds)
    for at_s in beats(rng, seconds, log_uniform(rng, 0.05, 0.6), 0.8):
        if rng.random() < 0.5:
            sound = _impact(rng, log_uniform(rng, 1e3, 20e3), log_uniform(rng, 0.0003, 0.01))
        else:
            sound = rustling(rng, log_uniform(rng, 0.01, 0.2))
            sound *= swell(len(sound), 0.2, 0.4)
        lay(scene, sound / np.abs(sound).max(), at_s, rng.normal(0, 6))
    return filtered(scene, log_uniform(rng, 2e3, 14e3), rng.uniform(0.8, 2))


def too_near(rng: Generator, seconds: float) -> Wave:
    """A bird or a person that overloads the recorder."""
    sound = (birdsong if rng.random() < 0.75 else speech)(rng, seconds)
    return overloaded(sound, rng.uniform(1.5, 20), rng)


def scratching(rng: Generator, seconds: float) -> Wave:
    """Claws and twigs: ticks that span the whole band."""
    scene = silence(seconds)
    for at_s in rng.uniform(0, seconds, 1 + int(seconds * log_uniform(rng, 1, 25))):
        tick = hiss(rng, 2048) * decay(2048, log_uniform(rng, 2e-5, 8e-4))
        lay(scene, tick, at_s, rng.normal(0, 6))
    return filtered(scene, log_uniform(rng, 10e3, 70e3), rng.uniform(2, 6))


def buffeting(rng: Generator, seconds: float) -> Wave:
    """Wind or traffic that overloads the recorder, which then crackles over the whole band."""
    rumble = filtered(hiss(rng, len(progress(seconds))), log_uniform(rng, 50, 2e3), 1)
    # The rumble itself lies in the noise floor. Only the corners that clipping cuts stand out.
    return np.pad(np.diff(overloaded(rumble, rng.uniform(2, 24), rng), 2), 1)


def loudspeaker(rng: Generator, seconds: float) -> Wave:
    """Compressed sound, as from a radio. It ends at one pitch, and flickers just above it."""
    samples = len(progress(seconds))
    swells = log_uniform(rng, 0.02, 0.6) * wander(rng, samples, log_uniform(rng, 1, 20))
    sound = hiss(rng, samples) * 10 ** swells.astype(np.float32)
    clicks = scratching(rng, seconds) * log_uniform(rng, 1, 60) * (rng.random() < 0.5)
    top_hz = rng.uniform(15e3, 17e3) if rng.random() < 0.6 else rng.uniform(10e3, 21e3)
    fringe_hz = top_hz + log_uniform(rng, 200, 3000)
    fringe = shaped(sound, lambda hz: (top_hz < hz) & (hz < fringe_hz))
    flicker = wander(rng, samples, log_uniform(rng, 3, 80)) - rng.uniform(-0.5, 1.8)
    fringe *= (8 * flicker).clip(0, 1)
    fringe += shaped(clicks, lambda hz: (top_hz < hz) & (hz < fringe_hz + 2000))
    body = shaped(sound + clicks, lambda hz: hz <= top_hz) * log_uniform(rng, 0.25, 1.5)
    return np.asarray(body + fringe)


SURROUNDINGS: dict[Voice, float] = {
    rain: 4.5,
    rustling: 1.5,
    scratching: 2,
    buffeting: 1,
    loudspeaker: 3.5,
    keys: 2.5,
    birdsong: 3.5,
    too_near: 1.5,
    speech: 0.8,
    handling: 1.5,
}
