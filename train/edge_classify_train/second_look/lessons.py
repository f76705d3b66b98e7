"""Drawing the judge's examples from marked scenes, each time in other company and at another level.

Every change is made to true and false candidates alike, so that none becomes a cue.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from edge_classify.detect.context import (
    CELL,
    FRONT_END,
    STEPS_PER_DB,
    Levels,
    levels_of,
    strongest_point,
    views,
)
from edge_classify.detect.second_look import CANDIDATE_SCORE
from edge_classify_train.second_look.candidates import Candidate, MarkedScene, Marks
from edge_classify_train.second_look.scenes import hiss_scene
from edge_classify_train.second_look.sounds import BAT, MAMMAL
from edge_classify_train.synth import passes
from edge_classify_train.synth.signals import log_uniform, one_of

_SHARES = {
    "true mammal": 0.4,
    "false mammal": 0.3,
    "near miss": 0.19,
    "true bat": 0.08,
    "false bat": 0.03,
}
_AMID_ECHOLOCATION = {passes.song.__name__, passes.harmonic_social_calls.__name__}
_GUESSED = {voice.__name__ for voice in passes.OTHER_LOOKALIKES}
_PASSES_AS_COMPANY = 3  # A pass is drawn so many times as often as other company.
_FAINTEST_DB = 16
_FADED, _IN_COMPANY, _ON_A_BURST = 0.25, 0.3, 0.15


class _Lesson(NamedTuple):
    scene: MarkedScene
    candidate: Candidate
    kind: str
    weight: float


class Lessons:
    """The candidates of some scenes. Each of the five kinds is drawn with a fixed share."""

    def __init__(self, scenes: Sequence[MarkedScene]) -> None:
        self._lessons = [each for scene in scenes for each in _lessons_in(scene) if each.weight]
        kinds = np.array([each.kind for each in self._lessons], str)
        weights = np.array([each.weight for each in self._lessons])
        for kind, share in _SHARES.items():
            weights[kinds == kind] *= share / (weights[kinds == kind].sum() or 1)
        self._running_weights = weights.cumsum()
        self.has_true_and_false = {"true mammal", "false mammal"} <= set(kinds)
        self._company = [
            scene.levels
            for scene in scenes
            if MAMMAL not in scene.marks.groups and len(scene.levels) >= 2 * FRONT_END.columns
            for _ in range(_PASSES_AS_COMPANY if BAT in scene.marks.groups else 1)
        ]
        rngs = map(np.random.default_rng, range(8))
        hisses = (levels_of(hiss_scene(FRONT_END, rng).windows()) for rng in rngs)
        self._hiss = np.concatenate([each for each in hisses if each.max() < _steps(_FAINTEST_DB)])

    def draw(self, count: int, rng: Generator) -> tuple[Levels, NDArray[np.float32]]:
        """Return so many views, and whether each shows a small mammal and whether a bat."""
        places = np.searchsorted(
            self._running_weights, rng.random(count) * self._running_weights[-1]
        )
        lessons = [self._lessons[place] for place in places]
        truths = [
            (x.kind == "true mammal", x.kind != "true mammal" and BAT in x.scene.marks.groups)
            for x in lessons
        ]
        return np.array([self._views(x, rng) for x in lessons]), np.array(truths, np.float32)

    def _views(self, lesson: _Lesson, rng: Generator) -> Levels:
        levels, (column, band, _) = lesson.scene.levels, lesson.candidate
        at, pitch = strongest_point(levels, column, band)
        at = min(max(at, 0), len(levels) - 1)
        if rng.random() < _FADED:
            spare_db = levels[at, pitch] / STEPS_PER_DB - _FAINTEST_DB
            hiss = _piece(self._hiss, len(levels), rng) & _recorded(levels)
            levels = np.maximum(_faded(levels, rng.random() * max(0, spare_db)), hiss)
        if self._company and rng.random() < _IN_COMPANY:
            other = _faded(_piece(one_of(rng, self._company), len(levels), rng), rng.uniform(4, 15))
            over_call = other[max(0, at - 2) : at + 3, max(0, pitch - 2) : pitch + 3]
            if over_call.max() < levels[at, pitch]:
                levels = np.maximum(levels, other & _recorded(levels))
        if rng.random() < _ON_A_BURST:
            levels = _with_burst(levels, at, rng)
        # The call may lie anywhere in its cell.
        return views(levels, at - int(rng.integers(CELL)), pitch - int(rng.integers(CELL)))


def _lessons_in(scene: MarkedScene) -> Iterator[_Lesson]:
    """Weigh a scene's candidates. One call finds an animal, but any false one raises an alarm."""
    marks, trust = scene.marks, _trust_in(scene.marks)
    false = [x for x in marks.false_mammals if x.score >= CANDIDATE_SCORE]
    missed = [x for x in marks.false_mammals if 0 < x.score < CANDIDATE_SCORE]
    for kind, candidates, weight in (
        ("true mammal", [x for x in marks.true_mammals if x.score > 0], 1),
        ("false mammal", false, trust * len(false) ** 0.6),
        ("near miss", missed, trust * sum(x.score for x in missed) ** 0.6),
        ("true bat" if BAT in marks.groups else "false bat", marks.bats, 1),
    ):
        # A clear bat gets no second look, so it teaches less than a weak one.
        shares = [1.1 - x.score if kind == "true bat" else x.score**2 for x in candidates]
        for candidate, share in zip(candidates, shares, strict=True):
            yield _Lesson(scene, candidate, kind, weight * share / sum(shares))


def _trust_in(marks: Marks) -> float:
    """Count a guessed voice for less. Without its bat, a bat's song is as good as a rodent's."""
    if _GUESSED.intersection(marks.names):
        return 0.4
    return 0.5 * bool(marks.bats) if _AMID_ECHOLOCATION.intersection(marks.names) else 1


def _steps(db: float) -> int:
    return round(db * STEPS_PER_DB)


def _piece(levels: Levels, columns: int, rng: Generator) -> Levels:
    """Take so many columns from a random one on, and begin again at the end."""
    return levels.take(rng.integers(len(levels)) + np.arange(columns), axis=0, mode="wrap")


def _faded(levels: Levels, loss_db: float) -> Levels:
    loss = np.full_like(levels, _steps(loss_db))
    return np.asarray(np.maximum(levels, loss) - loss)


def _recorded(levels: Levels) -> Levels:
    """Return a mask that is 255 where sound was recorded, and 0 elsewhere."""
    columns, bands = ((levels.max(axis=axis) > 0) * np.uint8(255) for axis in (1, 0))
    return np.asarray(columns[:, None] & bands)


def _with_burst(levels: Levels, at: int, rng: Generator) -> Levels:
    """Raise the noise around a column, as a rustle or a gust of rain does, or a step in gain."""
    longest = one_of(rng, [20, 20, 400])
    before, after = (round(log_uniform(rng, longest / 10, longest)) for _ in range(2))
    gains_db = log_uniform(rng, 3, 35) * rng.uniform(0.4, 1, 8)
    lift = np.interp(np.linspace(0, 7, FRONT_END.bands), range(8), gains_db * STEPS_PER_DB)
    lifted = levels.copy()
    span = slice(max(0, at - before), at + after)
    lifted[span] += np.minimum(lift.astype(np.uint8), 255 - levels[span]) & _recorded(levels)[span]
    return lifted
