"""One window taken apart into calls and surroundings, so that each can change on its own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture
from edge_classify_train.augment.hiss import hiss_of, prominence, usable_floor

Mask = NDArray[np.bool_]
"""By column and band."""

_VISIBLE_BELOW_PEAK = 0.2


@dataclass(frozen=True, slots=True)
class Scene:
    front_end: FrontEnd
    calls: Power
    """Zero wherever there is none."""
    ambient: Power
    """All the rest. NaN in columns that were not recorded."""
    history: Power
    """Recorded columns from around the window, which give the noise floor."""
    marks: Mapping[str, Mask] = field(default_factory=dict)
    """Where each label's calls lie. A negative has none."""

    @classmethod
    def separate(
        cls,
        front_end: FrontEnd,
        power: Power,
        history: Power,
        marks: Mapping[str, Mask],
        rng: np.random.Generator,
    ) -> Self:
        """Lift out what stands above the noise within the marks, or anywhere if there are none."""
        floor = usable_floor(history, front_end)
        is_call = prominence(power, floor, front_end) > 1
        if marks:
            is_call &= np.logical_or.reduce(list(marks.values()))
        beneath = np.minimum(power, hiss_of(front_end).over(floor, len(power), rng))
        ambient = np.where(is_call, beneath, power)
        return cls(front_end, np.fmax(power - ambient, 0), ambient, history, marks)

    @property
    def power(self) -> Power:
        return self.calls + self.ambient

    @property
    def floor(self) -> Power:
        return usable_floor(self.history, self.front_end)

    @property
    def bands_hz(self) -> NDArray[np.float64]:
        edges = self.front_end.band_edges_hz
        return (edges[:-1] + edges[1:]) / 2

    def picture(self) -> Picture:
        return picture(self.power, self.history, self.front_end)

    def sounding(self, drawn: Picture) -> Mask:
        """The cells of this scene's picture that are brighter than plain noise."""
        if self.front_end.level == "peak":
            return drawn > _VISIBLE_BELOW_PEAK
        ceiling_db: Power = 10 * np.log10(hiss_of(self.front_end).ceiling)
        return drawn > ceiling_db / self.front_end.range_db

    def visible(self, drawn: Picture) -> dict[str, Mask]:
        """For each label, the cells in which its calls show above everything else."""
        shows = self.sounding(drawn) & (self.calls > self.ambient)
        return {label: mark & shows for label, mark in self.marks.items()}

    def filtered(self, gain: NDArray[np.floating]) -> Self:
        """With the whole window's power multiplied by `gain`."""
        gain = gain.astype(np.float32)
        return replace(self, calls=self.calls * gain, ambient=self.ambient * gain)

    def rolled(self, columns: int) -> Self:
        """Moved later in time, wrapping round."""
        calls, ambient = (np.roll(part, columns, axis=0) for part in (self.calls, self.ambient))
        marks = {label: np.roll(mark, columns, axis=0) for label, mark in self.marks.items()}
        return replace(self, calls=calls, ambient=ambient, marks=marks)

    def with_noise(self, window: Power, history: Power) -> Self:
        """With another sound added, both to the window and to what surrounds it."""
        around = np.resize(history, self.history.shape)
        return replace(self, ambient=self.ambient + window, history=self.history + around)


Backgrounds = Callable[[np.random.Generator], Scene]
"""Draws a fully recorded scene without any target, from the split that is being augmented."""
