"""One window taken apart into calls and surroundings, so that each can change on its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.boxes import PictureBox
from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture
from edge_classify.detect.views import DEPTH_DB, view
from edge_classify_train.augment.hiss import hiss_of, prominence, usable_floor

Mask = NDArray[np.bool_]
"""By column and band."""

VISIBLE_POWER_RATIO = 4
"""A call counts as seen where it has this many times the power of all else."""

_VISIBLE_BELOW_PEAK = 0.2
_LOUDER_AT_MOST_DB = 12  # The faint parts of a call were never recorded, so cannot be raised.


@dataclass(frozen=True, slots=True)
class Scene:
    front_end: FrontEnd
    calls: Power
    """The sound that the scene is about. Zero wherever there is none."""
    ambient: Power
    """All the rest. NaN in columns that were not recorded."""
    history: Power
    """Recorded columns from around the window, which give the noise floor."""
    marks: Mapping[str, Mask] = field(default_factory=dict)
    """Where each label's calls lie. A negative has none."""
    may_hide_calls: bool = False
    """Whether `ambient` may hold calls that nobody marked."""
    box: PictureBox | None = None
    """The sound that is shown, if the front end shows views."""
    frame: PictureBox | None = None
    """The part of the picture that the view shows, if that is not the usual one."""
    depth_db: float = DEPTH_DB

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
        return cls(front_end, np.fmax(power - ambient, 0), ambient, history, marks, bool(marks))

    @property
    def power(self) -> Power:
        return self.calls + self.ambient

    @property
    def floor(self) -> Power:
        return usable_floor(self.history, self.front_end)

    def picture(self) -> Picture:
        return picture(self.power, self.history, self.front_end)

    def shown(self, drawn: Picture) -> Picture:
        """What the network gets of this scene's picture: all of it, or a view of its box."""
        if self.box is None:
            return drawn
        return view(drawn, self.box, self.front_end, self.frame, self.depth_db)

    def sounding(self, drawn: Picture) -> Mask:
        """The points of this scene's picture that plain noise does not reach."""
        if self.front_end.level == "peak":
            return drawn > _VISIBLE_BELOW_PEAK
        ceiling_db: Power = 10 * np.log10(2 * hiss_of(self.front_end).ceiling)
        return drawn > ceiling_db / self.front_end.range_db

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

    def moved_to(
        self, other: "Scene", snr_db: tuple[float, float], rng: np.random.Generator
    ) -> Self:
        """The calls on all of another scene's sound, their loudest point so far over its floor."""
        own_floor, floor = self.floor, other.floor
        own_snr = float((self.calls.max(axis=0) / own_floor).max())
        # Divided by their own floor, calls lose the response of their own microphone.
        response = floor / own_floor if self.front_end.level == "floor" else 1
        response = response * (other.history.max(axis=0) > 0)
        most_db = 10 * np.log10(max(own_snr, 1)) + _LOUDER_AT_MOST_DB
        snr = 10 ** (rng.uniform(*np.minimum(snr_db, most_db)) / 10)
        gain = snr / max(float((self.calls.max(axis=0) * response / floor).max()), 1e-6)
        calls = self.calls * (response * gain).astype(np.float32)
        return replace(
            self, calls=calls, ambient=other.power, history=other.history, may_hide_calls=False
        )
