"""A range of values along the axis of a plot."""

import math
from typing import NamedTuple


class Span(NamedTuple):
    low: float
    high: float

    @property
    def length(self) -> float:
        return self.high - self.low

    def percent(self, value: float) -> float:
        """Where `value` lies, kept within the span."""
        return round(100 * min(max((value - self.low) / self.length, 0.0), 1.0), 2)

    def extent(self, part: "Span") -> tuple[float, float]:
        """Where `part` begins and how long it is, in per cent."""
        return self.percent(part.low), round(self.percent(part.high) - self.percent(part.low), 2)

    def ticks(self, most: int) -> list[float]:
        """Round values within the span."""
        decade = 10.0 ** math.floor(math.log10(self.length / most))
        step = next(n * decade for n in (1, 2, 5, 10) if self.length / (n * decade) <= most)
        steps = range(math.ceil(self.low / step), math.floor(self.high / step + 1e-9) + 1)
        return [round(n * step, 6) for n in steps]
