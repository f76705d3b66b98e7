"""The sounds from which scenes are mixed: synthetic voices, and changed copies of recordings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import recorded
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.data.audio import mono, open_entry, sample_rate_of
from edge_classify_train.data.library import Entry
from edge_classify_train.synth.insects import INSECTS
from edge_classify_train.synth.passes import OTHER_LOOKALIKES, PASSES, flyby
from edge_classify_train.synth.recording import overloaded, record, reverberant
from edge_classify_train.synth.signals import RATE, Wave, log_uniform, pick
from edge_classify_train.synth.voices import LOOKALIKES, VOICES, Voices

SCENE_S = 5.5
MAMMAL, BAT, INSECT, NOISE, AUDIBLE = "small_mammal", "bat", "insect", "noise", "audible"

_VOICES: dict[str, Voices] = {
    MAMMAL: {
        voice: VOICES[MAMMAL].get(voice, 0) + LOOKALIKES[MAMMAL].get(voice, 0)
        for voice in VOICES[MAMMAL] | LOOKALIKES[MAMMAL]
    },
    BAT: PASSES,
    INSECT: INSECTS,
    NOISE: VOICES[NOISE] | OTHER_LOOKALIKES,
}
_PITCH_FACTORS = {MAMMAL: (0.4, 1.25), AUDIBLE: (0.8, 1.6)}
_USUAL_PITCH_FACTORS = 0.6, 1.35
_CLIP_COLUMNS = 150
_REPITCHED, _ECHOING, _CLIPPED = 0.75, 0.35, 0.3


@dataclass(frozen=True, slots=True)
class Sound:
    group: str
    power: Power
    name: str
    """The name of its voice or file."""
    source: str | None = None
    """The collection that a real recording is from. A synthetic sound has none, and no noise."""

    @property
    def is_clip(self) -> bool:
        return len(self.power) < _CLIP_COLUMNS


def synthetic_sound(
    group: str,
    front_end: FrontEnd,
    rng: Generator,
    voices: Voices | None = None,
    longest_s: float = SCENE_S,
) -> Sound:
    """Draw a voice of a group. A bat flies past, and a small mammal may call only briefly."""
    voice = pick(rng, voices or _VOICES[group])
    seconds = pick(rng, {1.2: 1, 3: 1, SCENE_S: 0.5}) if group == MAMMAL else SCENE_S
    seconds = min(seconds, longest_s)
    wave = voice(rng, seconds)
    while group == MAMMAL and not (wave := _without_last_call(wave)).any():
        wave = voice(rng, SCENE_S)
    if group == BAT and rng.random() < 0.8:
        loudness = (1 / flyby(rng, len(wave) // 256 + 1, seconds)).astype(np.float32)
        wave = wave * loudness.repeat(256)[: len(wave)]
    return Sound(group, record(wave, front_end, rng), voice.__name__)


def _without_last_call(wave: Wave) -> Wave:
    """Drop a call that the end of the wave cuts short, and leave room for echoes."""
    blocks = wave[: len(wave) // 256 * 256].reshape(-1, 256)
    pauses = np.flatnonzero(~blocks.any(axis=1))
    return np.pad(wave[: 256 * pauses.max(initial=0)], (0, RATE // 8))


class Recordings:
    """A library's recordings by group. A large collection is drawn less than its share of files."""

    def __init__(self, entries: Sequence[Entry], front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._weights: dict[str, dict[Entry, float]] = {}
        groups = {entry: self._group_of(entry) for entry in entries}
        sizes = Counter((group, _source_of(entry)) for entry, group in groups.items())
        for entry, group in groups.items():
            seconds = min(open_entry(entry).duration_s or 0, SCENE_S)
            # A long recording of anything else holds more false alarms than a short one.
            length = 1 if group == MAMMAL else (0.1 + seconds) ** 0.5
            weight = length / sizes[group, _source_of(entry)] ** 0.35
            self._weights.setdefault(group, {})[entry] = weight

    def has(self, group: str) -> bool:
        return group in self._weights

    def changed_copy(self, group: str, rng: Generator) -> Sound:
        """Draw part of a recording, and perhaps change its pitch, add echoes and clip it."""
        entry = pick(rng, self._weights[group])
        recording = open_entry(entry)
        rate = sample_rate_of(recording)
        factor = 1.0
        if rng.random() < _REPITCHED:
            factor = rng.uniform(*_PITCH_FACTORS.get(group, _USUAL_PITCH_FACTORS))
        start_s = rng.uniform(0, max(0, (recording.duration_s or 0) - SCENE_S * factor))
        wave = mono(recording.span(start_s, SCENE_S * factor), entry.channel)
        wave -= wave.mean()
        if group != AUDIBLE and rng.random() < _ECHOING:
            wave = reverberant(wave, log_uniform(rng, 0.003, 0.05) * rate / RATE, rng)
        if wave.any() and rng.random() < _CLIPPED:
            wave = overloaded(wave, rng.uniform(3, 26), rng)
        # Played at another rate, it has another pitch. Such rates have quick transforms.
        rate = 500 * scipy.fft.next_fast_len(round(rate * factor / 500), real=True)
        power = recorded(spectrogram(wave, rate, self._front_end))
        return Sound(group, power, entry.path.name, _source_of(entry))

    def _group_of(self, entry: Entry) -> str:
        if sample_rate_of(open_entry(entry)) < self._front_end.min_sample_rate:
            return AUDIBLE
        labels = {entry.label, *entry.labels}
        return next((group for group in (MAMMAL, BAT, INSECT) if group in labels), NOISE)


def _source_of(entry: Entry) -> str:
    return entry.columns.get("source") or entry.group
