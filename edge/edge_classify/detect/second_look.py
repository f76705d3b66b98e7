"""A second look at each sound that may be a small mammal's, or is only doubtfully a bat's.

The network scores one second at a time. The second look also sees the seconds before and after.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from edge_classify.detect import context
from edge_classify.detect.context import Cell, Context
from edge_classify.detect.faint_events import lowest_kept_score
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.judge import Judge
from edge_classify.detect.network import Network, ScoredWindow, ScoreMap
from edge_classify.detect.ridges import CELL, FRONT_END
from edge_classify.detect.windows import Window

EVEN_SCORE = 0.5
"""The second look accepts a call from this score up."""
CANDIDATE_SCORE = 0.25
"""The network may give a small mammal's call no more than this, if a bat is passing."""
CLEAR_BAT_SCORE = 0.8
"""Bats near a window that scores this much need no second look."""
MAMMAL, BAT = 0, 1
"""Their places in `context.GROUPS`."""

_HOP = FRONT_END.hop_columns
_CALL_CELL_SHARE = 0.85  # Of its best cell's score.
_OTHER_CELLS_SHARE = 0.6
_FULL_CELL_DB = 20
_ENOUGH_RECORDED_S = 0.6
_WEIGHT_IN_CLIP, _FULL_WEIGHT = 0.4, 0.75
_MOST_JUDGED = 3  # Of one label's patches in a window. Each costs more than the window itself.


class SecondLook(BaseModel):
    """What a model file holds of its second look."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    small_mammal: Judge
    bat: Judge | None = None
    species: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """In a model that names species: the small mammals to judge, with their own thresholds."""
    group_network: Base64Bytes | None = Field(default=None, repr=False)
    """Such a model also carries the network that scores the three groups."""

    def suits(self, front_end: FrontEnd, network: Network, group_network: Network) -> bool:
        """Whether a model's pictures and cells are those that the measures are made for."""
        cells = tuple(-(-side // CELL) for side in FRONT_END.shape)
        needed = {name for judge in (self.small_mammal, self.bat) if judge for name in judge.inputs}
        return (
            front_end == FRONT_END
            and bool(self.species) == bool(self.group_network)
            and (network.input_shape, network.map_shape[:2]) == (group_network.input_shape, cells)
            and group_network.map_shape == (*cells, len(context.GROUPS))
            and group_network.feature_count > 0
            and needed <= set(context.measure_names(group_network))
        )


class Patch(NamedTuple):
    """Cells that touch each other and score as one label: one sound, or a quick run of them."""

    cells: NDArray[np.bool_]
    best: Cell
    """The cell whose sound is measured."""
    peak: float


def patches(
    window: Window, scores: NDArray[np.float32], is_candidate: NDArray[np.bool_]
) -> Iterator[Patch]:
    """Group a window's candidate cells into patches, the one with the highest score first."""
    left, last_time = is_candidate.copy(), (window.columns - 1) // CELL
    while left.any():
        cells, frontier = np.zeros_like(left), [_highest(scores, left)]
        while frontier:  # By hand, as importing scipy.ndimage would slow every start.
            x, y = frontier.pop()
            if 0 <= x < left.shape[0] and 0 <= y < left.shape[1] and left[x, y]:
                cells[x, y], left[x, y] = True, False
                frontier += (x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)
        # An empty cell beside a call may score as well as the call's own.
        time, row = _highest(scores * _fullness(window), cells)
        yield Patch(cells, (min(time, last_time), row), float(scores[cells].max()))


def _highest(values: NDArray[np.float32], among: NDArray[np.bool_]) -> Cell:
    return divmod(int(np.where(among, values, -1).argmax()), int(among.shape[1]))


def _fullness(window: Window) -> NDArray[np.float32]:
    """Rate each cell by its loudest point, from 0 for silence to 1 for a clear call."""
    by_time = np.maximum.reduceat(window.picture, range(0, FRONT_END.columns, CELL))
    loudest = by_time.reshape(len(by_time), -1, CELL).max(axis=2)
    return np.asarray(np.minimum(1, loudest * (FRONT_END.range_db / _FULL_CELL_DB)))


def mammal_patches(own: ScoredWindow) -> list[Patch]:
    scores = own.scores[..., MAMMAL]
    return list(patches(own.window, scores, scores >= CANDIDATE_SCORE))


def doubtful_bat_patches(own: ScoredWindow, around: Sequence[ScoredWindow]) -> list[Patch]:
    """List the bats that pass in a window, unless it or a neighbour holds a clear one."""
    scores = own.scores[..., BAT]
    if scores.max() < EVEN_SCORE or any(
        x.scores[..., BAT].max() >= CLEAR_BAT_SCORE for x in around
    ):
        return []
    found = patches(own.window, scores, scores >= CANDIDATE_SCORE)
    return [patch for patch in found if patch.peak >= EVEN_SCORE]


def weight_of(sound: Context) -> float:
    """Return how much a judge counts against the network, from 0 to 1.

    It judges a call partly by the sound around it, and a clip of one call has almost none.
    """
    heard = min(1, sound.recorded_s / _ENOUGH_RECORDED_S) ** 2
    return _WEIGHT_IN_CLIP + (_FULL_WEIGHT - _WEIGHT_IN_CLIP) * heard


class Rescorer:
    """Holds back a window with candidates until the seconds after it are heard, and judges each.

    Windows leave in the order in which they came. Without a candidate ahead, one leaves at once.
    """

    def __init__(self, look: SecondLook, labels: Sequence[str], group_network: Network) -> None:
        self._look, self._group_network = look, group_network
        self._species = {labels.index(name): threshold for name, threshold in look.species.items()}
        self._waiting = deque[ScoredWindow]()
        self._recent = deque[ScoredWindow]()
        self._by_group: dict[int, ScoredWindow] = {}

    def feed(self, windows: Iterable[ScoredWindow], drawn_to: float) -> Iterator[ScoredWindow]:
        """Take the next windows, and yield those that are decided.

        Every window that begins by the column `drawn_to` has now come.
        """
        for scored in windows:
            self._waiting.append(scored)
            self._recent.append(scored)
        while self._waiting:
            own = self._waiting[0]
            first = own.window.first_column
            while self._recent[0].window.first_column < first - context.WINDOWS_BEFORE * _HOP:
                self._by_group.pop(self._recent.popleft().window.first_column, None)
            around = context.around(own, self._recent)
            mammals = self._species_patches(own) if self._species else mammal_patches(own)
            bats = doubtful_bat_patches(own, around) if self._look.bat else []
            if mammals or bats:
                if drawn_to < first + context.WINDOWS_AFTER * _HOP:
                    return
                own = replace(own, scores=self._rescored(own, around, mammals, bats))
            self._waiting.popleft()
            yield own

    def _species_patches(self, own: ScoredWindow) -> list[Patch]:
        scores = own.scores[..., list(self._species)]
        least = [lowest_kept_score(threshold) for threshold in self._species.values()]
        is_candidate = np.asarray((scores >= least).any(axis=2))
        return list(patches(own.window, scores.max(axis=2), is_candidate))

    def _rescored(
        self,
        own: ScoredWindow,
        around: Sequence[ScoredWindow],
        mammals: Sequence[Patch],
        bats: Sequence[Patch],
    ) -> ScoreMap:
        if self._species:
            sound = Context(self._scored_by_group(own), [*map(self._scored_by_group, around)])
        else:
            sound = Context(own, around)
        scores = own.scores.copy()  # Its neighbours are measured with the network's own.
        if bat_judge := self._look.bat:
            for patch, sureness in _judged(bats, bat_judge, sound):
                _lower_if_doubted(scores[..., BAT], patch, EVEN_SCORE, sureness)
        for patch, sureness in _judged(mammals, self._look.small_mammal, sound):
            if not self._species:
                _give_score(scores, patch, sureness)
            # A species' score is only lowered, as the second look cannot tell which one calls.
            for index, threshold in self._species.items():
                _lower_if_doubted(scores[..., index], patch, threshold, sureness)
        return scores

    def _scored_by_group(self, scored: ScoredWindow) -> ScoredWindow:
        window = scored.window
        if window.first_column not in self._by_group:
            self._by_group[window.first_column] = ScoredWindow.of(window, self._group_network)
        return self._by_group[window.first_column]


def _judged(found: Sequence[Patch], judge: Judge, sound: Context) -> Iterator[tuple[Patch, float]]:
    """Score the best few patches by a mean of the judge's score and the network's.

    A weaker patch keeps the network's score, or gets the lowest of those scores if that is less.
    """
    weight = weight_of(sound)
    scores = [
        weight * judge.score(sound.measure(patch.best)) + (1 - weight) * patch.peak
        for patch in found[:_MOST_JUDGED]
    ]
    unjudged = [min(patch.peak, *scores) for patch in found[_MOST_JUDGED:]]
    return zip(found, scores + unjudged, strict=True)


def _give_score(scores: ScoreMap, patch: Patch, score: float) -> None:
    """Give a small mammal's call the second look's score, which may be above the network's."""
    before = scores[..., MAMMAL].copy()
    is_call = patch.cells & (before >= min(EVEN_SCORE, _CALL_CELL_SHARE * patch.peak))
    if score >= EVEN_SCORE:
        scores[is_call] = 0  # One sound gets one label.
    else:
        score = _doubted_score(score, patch.peak, EVEN_SCORE)
    scores[patch.cells, MAMMAL] = _OTHER_CELLS_SHARE * np.minimum(before[patch.cells], score)
    scores[is_call, MAMMAL] = score


def _lower_if_doubted(
    scores: NDArray[np.float32], patch: Patch, threshold: float, sureness: float
) -> None:
    if sureness < EVEN_SCORE:
        own = scores[patch.cells]
        scores[patch.cells] = np.minimum(own, _doubted_score(sureness, float(own.max()), threshold))


def _doubted_score(sureness: float, network_score: float, threshold: float) -> float:
    """Score a doubted call below the threshold, but as a faint event if the network passed it."""
    least = lowest_kept_score(threshold) * min(1, network_score / threshold) + 0.001
    return least + (threshold - 0.001 - least) * sureness / EVEN_SCORE
