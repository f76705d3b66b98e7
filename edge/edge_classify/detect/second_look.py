"""A second look at each sound that may be a small mammal's, or is only doubtfully a bat's.

The network scores one second at a time, in coarse cells. The second look is a smaller network, the
judge, that sees one call in full detail, and the seconds before and after it.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from edge_classify.detect import context
from edge_classify.detect.context import CELL, FRONT_END
from edge_classify.detect.faint_events import lowest_kept_score
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.network import Network, ScoredWindow, ScoreMap
from edge_classify.detect.windows import Window

EVEN_SCORE = 0.5
"""The second look accepts a call from this score up."""
CANDIDATE_SCORE = 0.25
"""The network may give a small mammal's call no more than this, if a bat is passing."""
CLEAR_BAT_SCORE = 0.8
"""Bats near a window that scores this much need no second look."""
GROUPS = "small_mammal", "bat", "insect"
"""The labels of a model that names no species, in this order."""
MAMMAL, BAT = 0, 1
"""Their places in `GROUPS`, and among the judge's two scores."""

_REACH = context.WINDOWS_AFTER * FRONT_END.hop_columns
_CALL_CELL_SHARE = 0.85  # Of its best cell's score.
_OTHER_CELLS_SHARE = 0.6
_FULL_CELL_DB = 20
_JUDGE_WEIGHT = 0.4  # In a mean of its score and the network's.
_JUDGE_WEIGHT_FOR_SPECIES = 0.6  # Above a half, so that it can overrule a network that is certain.
_LEAST_RAISED_SCORE = 0.45  # Without a bat nearby, nothing excuses a lower score from the network.
_BANDS_OF_FALSE_BATS = 32  # Birds and squeaks reach this high. Above, doubts fall on faint bats.
_MOST_JUDGED = 3  # Of one label's patches in a window.


class SecondLook(BaseModel):
    """What a model file holds of its second look."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    network: Base64Bytes = Field(repr=False)
    """The judge. From a call's views, it scores the call as a small mammal's and as a bat's."""
    species: dict[str, Annotated[float, Field(gt=0, le=1)]] = {}
    """In a model that names species: the small mammals to judge, with their own thresholds."""

    def suits(self, front_end: FrontEnd, network: Network, judge: Network) -> bool:
        """Whether a model's pictures and cells are those that the judge is made for."""
        cells = tuple(-(-side // CELL) for side in FRONT_END.shape)
        return (
            front_end == FRONT_END
            and network.map_shape[:2] == cells
            and (bool(self.species) or network.label_count == len(GROUPS))
            and (judge.input_shape, judge.map_shape) == ((1, *context.VIEWS_SHAPE), (1, 1, 2))
        )


class Patch(NamedTuple):
    """Cells that touch each other and score as one label: one sound, or a quick run of them."""

    cells: NDArray[np.bool_]
    corner: tuple[int, int]
    """The first column, in the stream, and the lowest band of the cell whose sound is judged."""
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
        corner = window.first_column + CELL * min(time, last_time), CELL * row
        yield Patch(cells, corner, float(scores[cells].max()))


def _highest(values: NDArray[np.float32], among: NDArray[np.bool_]) -> tuple[int, int]:
    return divmod(int(np.where(among, values, -1).argmax()), int(among.shape[1]))


def loudest_in_cells(window: Window) -> NDArray[np.float32]:
    """Return the level of each cell's loudest point, on the picture's scale from 0 to 1."""
    by_time = np.maximum.reduceat(window.picture, range(0, FRONT_END.columns, CELL))
    return np.asarray(by_time.reshape(len(by_time), -1, CELL).max(axis=2))


def _fullness(window: Window) -> NDArray[np.float32]:
    """Rate each cell by its loudest point, from 0 for silence to 1 for a clear call."""
    loudest = loudest_in_cells(window)
    return np.asarray(np.minimum(1, loudest * (FRONT_END.range_db / _FULL_CELL_DB)))


def mammal_patches(own: ScoredWindow) -> list[Patch]:
    if own.best_scores[MAMMAL] < CANDIDATE_SCORE:
        return []
    scores = own.scores[..., MAMMAL]
    return list(patches(own.window, scores, scores >= CANDIDATE_SCORE))


def _doubtful_bat_patches(own: ScoredWindow, around: Sequence[ScoredWindow]) -> list[Patch]:
    """List the low bats that pass in a window, unless it or a neighbour holds a clear one."""
    if own.best_scores[BAT] < EVEN_SCORE or _best_bat_in(around) >= CLEAR_BAT_SCORE:
        return []
    scores = own.scores[..., BAT]
    found = patches(own.window, scores, scores >= CANDIDATE_SCORE)
    return [x for x in found if x.peak >= EVEN_SCORE and x.corner[1] < _BANDS_OF_FALSE_BATS]


def _best_bat_in(windows: Iterable[ScoredWindow]) -> float:
    return max(each.best_scores[BAT] for each in windows)


class Rescorer:
    """Holds back a window with candidates until the seconds after it are heard, and judges each.

    Windows leave in the order in which they came. Without a candidate ahead, one leaves at once.
    """

    def __init__(self, look: SecondLook, labels: Sequence[str], judge: Network) -> None:
        self._judge = judge
        self._weight = _JUDGE_WEIGHT_FOR_SPECIES if look.species else _JUDGE_WEIGHT
        self._species = {labels.index(name): threshold for name, threshold in look.species.items()}
        self._waiting = deque[ScoredWindow]()
        self._recent = deque[ScoredWindow]()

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
            while self._recent[0].window.first_column < first - _REACH:
                self._recent.popleft()
            around = [x for x in self._recent if x.window.first_column <= first + _REACH]
            mammals = self._species_patches(own) if self._species else mammal_patches(own)
            bats = [] if self._species else _doubtful_bat_patches(own, around)
            if mammals or bats:
                if drawn_to < first + _REACH:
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
        levels = context.levels_of([each.window for each in around])
        origin = around[0].window.first_column

        def sureness_of(patch: Patch, label: int) -> float:
            column, band = patch.corner
            views = context.views(levels, column - origin, band)
            judged = float(self._judge(np.divide(views, 255, dtype=np.float32))[0, 0, label])
            return self._weight * judged + (1 - self._weight) * patch.peak

        scores = own.scores.copy()
        for patch, sureness in _judged(bats, partial(sureness_of, label=BAT)):
            _lower_if_doubted(scores[..., BAT], patch, EVEN_SCORE, sureness)
        for patch, sureness in _judged(mammals, partial(sureness_of, label=MAMMAL)):
            if not self._species:
                may_rise = patch.peak >= _LEAST_RAISED_SCORE or _best_bat_in(around) >= EVEN_SCORE
                _give_score(scores, patch, sureness if may_rise else min(sureness, patch.peak))
            # A species' score is only lowered, as the second look cannot tell which one calls.
            for index, threshold in self._species.items():
                _lower_if_doubted(scores[..., index], patch, threshold, sureness)
        return scores


def _judged(
    found: Sequence[Patch], sureness_of: Callable[[Patch], float]
) -> Iterator[tuple[Patch, float]]:
    """Score the best few patches.

    A weaker patch keeps the network's score, or gets the lowest of those scores if that is less.
    """
    scores = [sureness_of(patch) for patch in found[:_MOST_JUDGED]]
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
