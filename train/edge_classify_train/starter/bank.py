"""All the sound that scenes are mixed from."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import recorded
from edge_classify.detect.spectrogram import spectrogram
from edge_classify_train.data.library import Call
from edge_classify_train.starter.sounds import Sound, lifted
from edge_classify_train.synth.signals import RATE, hiss, pick
from edge_classify_train.synth.voices import VOICES

AUDIBLE = "audible"
_SCENE_WINDOWS = 1.2
_HISS_S = 20
_SHARE_OF_BANK = {"small_mammal": 0.25, "bat": 0.3, "insect": 0.08, "noise": 0.37}


@dataclass(frozen=True, slots=True)
class Clip:
    """A real recording. `kind` is a label, `noise` or `audible`."""

    kind: str
    source: str
    power: Power
    table: tuple[Call, ...] = ()


def synthesise(label: str, rng: Generator, front_end: FrontEnd) -> Sound:
    """A synthetic sound, through the very front end that the detector runs."""
    while True:
        wave = pick(rng, VOICES[label])(rng, _SCENE_WINDOWS * front_end.window_s)
        power = np.nan_to_num(spectrogram(wave, RATE, front_end))
        if power.any():
            power /= power.max()
            power[power < 1e-12] = 0  # Far below any floor, and slow to compute with.
            return Sound(label, power)


def synthetic_labels(count: int) -> list[str]:
    """What to synthesise, for a bank of about `count` sounds."""
    return [label for label, share in _SHARE_OF_BANK.items() for _ in range(1 + int(share * count))]


class Bank:
    """Real sounds are drawn by source first, so that no large source drowns the others."""

    def __init__(
        self, clips: Iterable[Clip], synthetic: Iterable[Sound], front_end: FrontEnd
    ) -> None:
        self.front_end = front_end
        self._real: dict[str, dict[str, list[Sound]]] = defaultdict(lambda: defaultdict(list))
        for clip in clips:
            if not len(recorded(clip.power)):
                continue
            if clip.kind == AUDIBLE:
                sound = Sound("noise", recorded(clip.power))
            else:
                sound = lifted(clip.kind, clip.power, clip.table, front_end)
            if len(sound.busy_columns):
                self._real[clip.kind][clip.source].append(sound)
        self._weights = {
            kind: {
                source: sum(len(sound.power) for sound in sounds) ** 0.5
                for source, sounds in sources.items()
            }
            for kind, sources in self._real.items()
        }
        self._synthetic: dict[str, list[Sound]] = defaultdict(list)
        for sound in synthetic:
            self._synthetic[sound.label].append(sound)
        plain = spectrogram(hiss(np.random.default_rng(0), _HISS_S * RATE), RATE, front_end)
        self._hiss: Power = plain / plain.mean(axis=0)

    def real(self, kind: str, rng: Generator) -> list[Sound]:
        """The sounds of one source, or none if the corpus lacks this kind."""
        return self._real[kind][pick(rng, self._weights[kind])] if kind in self._weights else []

    def synthetic(self, label: str, rng: Generator) -> Sound:
        sounds = self._synthetic[label]
        return sounds[rng.integers(len(sounds))]

    def hiss(self, rng: Generator) -> Power:
        """A window of plain noise, whose mean is 1. Not to be written to."""
        first = rng.integers(len(self._hiss) - self.front_end.columns)
        return self._hiss[first : first + self.front_end.columns]
