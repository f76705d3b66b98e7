"""A scene as a network gets it: a picture, and the truth about it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from edge_classify.detect.front_end import Picture
from edge_classify.detect.picture import recorded
from edge_classify_train.augment.scene import VISIBLE_POWER_RATIO, Mask, Scene

FEWEST_POINTS = 7
"""A label that shows in fewer points would teach the network to fire on noise. A clip of fewer
columns needs only one point more than it has columns."""


@dataclass(frozen=True, slots=True)
class Sample:
    picture: Picture
    label: str | None
    """The one for which it was drawn."""
    calls: Mapping[str, Mask]
    """The labels that can be seen in it, and where."""
    unsure: Mapping[str, Mask]
    """Where a label may lie, too faint to see or unmarked."""


def sample_of(scene: Scene, label: str | None, fewest: Mapping[str, float] = {}) -> Sample:
    """`fewest` gives the points in which a label has to show, if not the usual number."""
    drawn = scene.picture()
    if not scene.marks:
        return Sample(scene.shown(drawn), label, {}, {})
    sounding = scene.sounding(drawn)
    clear = sounding & (scene.calls > VISIBLE_POWER_RATIO * scene.ambient)
    traces = scene.calls > 1.5 * scene.ambient
    if scene.may_hide_calls:
        traces |= sounding
    shown = {name: mark & clear for name, mark in scene.marks.items()}
    usual = min(FEWEST_POINTS, 1 + len(recorded(scene.ambient)))
    calls = {name: seen for name, seen in shown.items() if seen.sum() >= fewest.get(name, usual)}
    unmarked = ~np.logical_or.reduce(list(scene.marks.values()))
    unsure = {name: traces & (mark | unmarked) for name, mark in scene.marks.items()}
    return Sample(scene.shown(drawn), label, calls, unsure)


def as_recorded(scene: Scene, label: str | None) -> Sample:
    """A call that a person marked keeps its label here, even where it does not stand out."""
    sample = sample_of(scene, label, dict.fromkeys(scene.marks, 1))
    marks = {name: mark for name, mark in scene.marks.items() if mark.any()}
    return replace(sample, calls={**marks, **sample.calls})
