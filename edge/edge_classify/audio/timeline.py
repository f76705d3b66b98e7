"""The map between a recording's true time and the frames that its file stores."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple


class Stretch(NamedTuple):
    """Unbroken sound."""

    true_start: int
    stored_start: int
    frames: int


@dataclass(frozen=True, slots=True)
class Timeline:
    """Between the stretches lies silence that was skipped, zero fill, or a maker's header."""

    stretches: tuple[Stretch, ...]
    true_frames: int

    @classmethod
    def unbroken(cls, sound: range, frames: int) -> "Timeline":
        return cls((Stretch(sound.start, sound.start, len(sound)),) if sound else (), frames)

    @property
    def sound_frames(self) -> int:
        return sum(stretch.frames for stretch in self.stretches)

    def within(self, start: int, stop: int) -> Iterator[Stretch]:
        """The sound between two true frames."""
        for index in range(self._index_at(start), len(self.stretches)):
            true_start, stored_start, frames = self.stretches[index]
            if true_start >= stop:
                return
            first, last = max(start, true_start), min(stop, true_start + frames)
            if first < last:
                yield Stretch(first, stored_start + first - true_start, last - first)

    def stored_frame(self, true_frame: int) -> int:
        """Where a viewer shows this moment. One that is not stored maps to the edge of sound."""
        if not self.stretches:
            return 0
        true_start, stored_start, frames = self.stretches[self._index_at(true_frame)]
        return stored_start + min(max(true_frame - true_start, 0), frames)

    def true_frame(self, stored_frame: int) -> int:
        if not self.stretches:
            return 0
        after = bisect_right(self.stretches, stored_frame, key=lambda each: each.stored_start)
        true_start, stored_start, frames = self.stretches[max(after - 1, 0)]
        return true_start + min(max(stored_frame - stored_start, 0), frames)

    def _index_at(self, true_frame: int) -> int:
        after = bisect_right(self.stretches, true_frame, key=lambda each: each.true_start)
        return max(after - 1, 0)
