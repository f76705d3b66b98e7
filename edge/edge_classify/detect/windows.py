"""Half-overlapping windows over a stream of power."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_classify.audio.ring import RingBuffer
from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.picture import picture, recorded
from edge_classify.detect.spectrogram import Hop, StreamingSpectrogram


@dataclass(frozen=True, slots=True)
class Window:
    first_column: int
    columns: int
    """Fewer than the picture has, where the stream ended within it."""
    picture: Picture


class Windower:
    """Joins each hop to the one before. A window in which nothing was recorded is left out."""

    def __init__(self, front_end: FrontEnd) -> None:
        self._front_end = front_end
        self._history = RingBuffer(front_end.floor_columns, (front_end.bands,))
        self._previous: Hop | None = None

    def feed(self, hops: Iterable[Hop]) -> Iterator[Window]:
        for hop in hops:
            self._history.write(recorded(hop.power))
            previous, self._previous = self._previous, hop
            if previous is not None:
                first_column = hop.first_column - self._front_end.hop_columns
                yield from self._draw(Hop(first_column, np.vstack([previous.power, hop.power])))

    def finish(self) -> Iterator[Window]:
        """The only window of a stream that is too short to have had one yet."""
        if self._previous is not None and self._previous.first_column == 0:
            yield from self._draw(self._previous)

    def _draw(self, span: Hop) -> Iterator[Window]:
        if not np.isnan(span.power[:, 0]).all():
            drawn = picture(span.power, self._history.unordered, self._front_end)
            yield Window(span.first_column, len(span.power), drawn)


def windows(samples: NDArray[Any], sample_rate: int, front_end: FrontEnd) -> Iterator[Window]:
    """Every window that the detector would score in a mono clip."""
    stream = StreamingSpectrogram(sample_rate, front_end)
    windower = Windower(front_end)
    yield from windower.feed(chain(stream.feed(samples), stream.finish()))
    yield from windower.finish()
