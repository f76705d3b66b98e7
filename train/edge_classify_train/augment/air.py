"""The absorption of sound by air, after ISO 9613-1, at sea-level pressure."""

import numpy as np
from numpy.typing import NDArray

_REFERENCE_K = 293.15
_TRIPLE_POINT_K = 273.16


def absorption_db_per_m(
    hz: NDArray[np.float64], temperature_c: float, humidity_percent: float
) -> NDArray[np.float64]:
    kelvin = temperature_c + 273.15
    warmth = kelvin / _REFERENCE_K
    vapour = humidity_percent * 10 ** (4.6151 - 6.8346 * (_TRIPLE_POINT_K / kelvin) ** 1.261)
    oxygen_hz = 24 + 4.04e4 * vapour * (0.02 + vapour) / (0.391 + vapour)
    nitrogen_hz = (9 + 280 * vapour * np.exp(-4.17 * (warmth ** (-1 / 3) - 1))) / warmth**0.5
    oxygen = 0.01275 * np.exp(-2239.1 / kelvin) / (oxygen_hz + hz**2 / oxygen_hz)
    nitrogen = 0.1068 * np.exp(-3352 / kelvin) / (nitrogen_hz + hz**2 / nitrogen_hz)
    classical = 1.84e-11 * warmth**0.5
    return np.asarray(8.686 * hz**2 * (classical + (oxygen + nitrogen) / warmth**2.5))
