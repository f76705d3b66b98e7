"""An example as it might have been recorded on another night."""

import numpy as np
from numpy.random import Generator

from edge_classify.detect.front_end import FrontEnd, Power
from edge_classify.detect.picture import noise_floor, recorded

_MOST_PITCH_CHANGE = 0.04
_MOST_FADING_DB = 12
_MOST_ABSORPTION_DB_PER_KHZ = 0.2
_ECHO_COLUMNS = 6
# A band's noise power is about gamma distributed. The floor is its 15 % quantile.
_NOISE_SHAPE, _NOISE_AT_FLOOR = 5, 2.8


def varied(power: Power, front_end: FrontEnd, rng: Generator) -> tuple[Power, int]:
    """From an animal of another size, further off and among other echoes.

    Also returns the number of columns put before it, which shift it among the network's cells.
    """
    floor = noise_floor(recorded(power), front_end)
    lead = int(rng.integers(front_end.hop_columns))
    shape = (lead + len(power), front_end.bands)
    result = rng.standard_gamma(_NOISE_SHAPE, shape, np.float32) * (floor / _NOISE_AT_FLOOR)

    centres_hz = front_end.band_centres_hz
    calls = np.fmax(power - 4 * floor, 0)
    pitch = 1 + rng.uniform(-_MOST_PITCH_CHANGE, _MOST_PITCH_CHANGE)
    source = np.interp(centres_hz / pitch, centres_hz, np.arange(front_end.bands))
    calls = calls[:, source.round().astype(int)] * (floor > 0)

    above_peak_khz = (centres_hz - centres_hz[(calls / floor.clip(1e-30)).sum(0).argmax()]) / 1000
    loss_db = rng.uniform(0, _MOST_FADING_DB)
    loss_db += rng.uniform(0, _MOST_ABSORPTION_DB_PER_KHZ) * above_peak_khz.clip(0)
    calls *= 10 ** (-loss_db / 10)

    result[lead:] += calls
    if rng.random() < 0.5:
        level, decay = 10 ** rng.uniform(-3, -1), rng.uniform(0.1, 0.6)
        for delay in range(1, min(_ECHO_COLUMNS + 1, len(calls))):
            result[lead + delay :] += calls[:-delay] * np.float32(level * decay ** (delay - 1))
    return result, lead
