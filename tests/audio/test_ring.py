import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify.audio.ring import OverwrittenError, RingBuffer


@given(st.integers(1, 40), st.lists(st.integers(0, 100), min_size=1), st.data())
def test_it_holds_the_latest_frames_whatever_the_writes(capacity, sizes, data):
    ring = RingBuffer(capacity, dtype=np.int64)
    for size in sizes:
        ring.write(np.arange(ring.end, ring.end + size))
    assert (ring.start, ring.end) == (max(0, sum(sizes) - capacity), sum(sizes))
    start = data.draw(st.integers(ring.start, ring.end))
    end = data.draw(st.integers(start, ring.end))
    assert ring.copy(start, end).tolist() == list(range(start, end))
    assert sorted(ring.unordered) == list(range(ring.start, ring.end))


def test_frames_that_are_gone_or_yet_to_come_are_refused():
    ring = RingBuffer(4)
    ring.write(np.zeros(6))
    with pytest.raises(OverwrittenError):
        ring.read(1, 3)
    with pytest.raises(ValueError, match="not been written"):
        ring.read(4, 7)
