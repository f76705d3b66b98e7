"""Half-overlapping windows over a stream of power."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from numpy.typing import NDArray

from edge_classify.audio.ring import RingBuffer
from edge_classify.detect.front_end import FrontEnd, Picture, Power
from edge_classify.detect.picture import picture_for_later, recorded
from edge_classify.detect.spectrogram import Hop, StreamingSpectrogram


@dataclass(frozen=True)
class Window:
    first_column: int
    columns: int
    """Fewer than the picture has, where the stream ended within it."""
    draw: Callable[[], Picture]

    @cached_property
    def picture(self) -> Picture:
        """Drawn when it is first needed, which for half of a quiet night's windows is never."""
        return self.draw()


class Windower:
    """Joins each hop to the one before. A window in which nothing was recorded is left out."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._history = RingBuffer(front_end.floor_columns, (front_end.bands,))
        self._previous: Hop | None = None
        self._previous_is_recorded = False

    def feed(self, hops: Iterable[Hop]) -> Iterator[Window]:
        for hop in hops:
            self._history.write(heard := recorded(hop.power))
            if self._previous and (self._previous_is_recorded or len(heard)):
                first_column = hop.first_column - self._front_end.hop_columns
                yield self._window(first_column, [self._previous.power, hop.power])
            self._previous, self._previous_is_recorded = hop, len(heard) > 0

    def finish(self) -> Iterator[Window]:
        """The only window of a stream that is too short to have had one yet."""
        if self._previous and self._previous_is_recorded and self._previous.first_column == 0:
            yield self._window(0, [self._previous.power])

    def _window(self, first_column: int, parts: list[Power]) -> Window:
        draw = picture_for_later(parts, self._history.unordered, self._front_end)
        return Window(first_column, sum(map(len, parts)), draw)


def windows(samples: NDArray[Any], sample_rate: int, front_end: FrontEnd) -> Iterator[Window]:
    """Every window that the detector would score in a mono clip."""
    stream = StreamingSpectrogram(sample_rate, front_end)
    windower = Windower(front_end)
    yield from windower.feed(chain(stream.feed(samples), stream.finish()))
    yield from windower.finish()
