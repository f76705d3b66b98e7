"""The augmentations of Sun et al. The first four move the frame in which a sound is shown."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.config.loading import Section
from edge_classify.detect.boxes import Box
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.views import DEPTH_DB, captioned, cut, framing
from edge_classify_train.augment.transform import Probability, Range

_CROP = [(1, 0, 0, 0), (0, -1, 0, 0), (0, 0, 1, 0), (0, 0, 0, -1), (1, 0, 0, -1), (0, -1, 1, 0)]
_TRANSLATE = [(0, 0, 1, 1), (0, 0, -1, -1), (1, 1, 0, 0), (-1, -1, 0, 0)]
_WIDEN = [(0.5, -0.5, 0, 0), (0, 0, 0.5, -0.5)]
_SHARPEN = [(-0.5, 0.5, -0.5, 0.5)]
"""The ways in which each moves the start, end, bottom and top of the frame."""


class Augmentation(Section):
    """The `augment` section of a sonotypes recipe: how often each change is made, and how far."""

    crop: Probability = 0.25
    translate: Probability = 0.25
    widen: Probability = 0.25
    sharpen: Probability = 0.25
    change: Range = (0.05, 0.1)
    """As a share of the frame."""
    noise: Probability = 0.5
    noise_loss_db: Range = (4.8, 35)
    """How far the noise's peak lies below the sound's. The paper's third is 4.8 dB."""
    depth_db: Range = (30, 55)
    """How much shows below the sound's peak, as nearness to the microphone would vary it."""

    def __call__(
        self,
        picture: Picture,
        sound: Box,
        front_end: FrontEnd,
        noises: Sequence[Picture],
        rng: Generator,
    ) -> Picture:
        """A changed view of a sound. `noises` are views too."""
        moves = np.zeros(4)
        for chance, ways in (
            (self.crop, _CROP),
            (self.translate, _TRANSLATE),
            (self.widen, _WIDEN),
            (self.sharpen, _SHARPEN),
        ):
            if rng.random() < chance:
                moves += rng.uniform(*self.change) * np.array(ways[rng.integers(len(ways))])
        frame = _moved(framing(sound, front_end), moves, rng)
        shown = cut(picture, frame, front_end, max(1, rng.uniform(*self.depth_db)))
        if rng.random() < self.noise:
            noise = noises[int(rng.integers(len(noises)))]
            noise = np.roll(noise, rng.integers(len(shown)), axis=0)
            shown = _mixed(shown, noise - rng.uniform(*self.noise_loss_db) / DEPTH_DB)
        return captioned(shown, _moved(sound, moves, rng))


def _moved(box: Box, moves: NDArray[np.float64], rng: Generator) -> Box:
    """Rounded at random, so that a small box also moves by the right amount on average."""
    sizes = [box.columns, box.columns, box.bands, box.bands]
    start, end, low, high = (
        np.floor(astuple(box) + moves * sizes + rng.random()).astype(int).tolist()
    )
    return Box(start, max(end, start + 1), low, max(high, low + 1))


def _mixed(shown: Picture, noise: Picture) -> Picture:
    """Powers add. Both pictures' darkest level stands for silence."""
    steep = np.float32(DEPTH_DB * np.log(10) / 10)
    level = np.log(np.exp(steep * shown) + np.expm1(steep * noise.clip(0))) / steep
    mixed: Picture = (level - max(0, level.max() - 1)).clip(0).astype(np.float32)
    return mixed
