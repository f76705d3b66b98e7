"""Showing where the sites are without giving them away: a plain map, and no coordinates."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from edge_classify.store.records import Position
from edge_classify.user_table import column_key

WIDTH = 680
_MOST_HEIGHT, _LEAST_HEIGHT = 440, 180
_MARGIN_X, _MARGIN_Y = 110, 50
_METRES_IN_A_DEGREE = 111_195
_LEAST_EXTENT_M = 20
_LONGEST_NAME = 26
_LETTER_WIDTH, _LINE_HEIGHT, _DOT_RADIUS = 6.6, 13, 5
_LABEL_DISTANCES = range(8, 150, 14)

_HEADING = re.compile(
    r"""
    (^|_)(
        eastings? | northings? | gps | gnss | co_?ord\w* | utm | mgrs | wgs_?84 | osgb\d*
        | lat | latitude | lon | lng | longitude | lat_?long? | long(?=$|_d(d|eg|ec))
        | what_?(3|three)_?words | w3w | (plus|post|zip)_?code | geohash | wkt | geom | geometry
        | grid_?ref\w* | os_?grid | ngr | osgr | bng | itm | address
    )(_|$)
    | ^((point|os|site)_)?([xyen]|xy|east|north)(_m)?$
    """,
    re.VERBOSE,
)
_POSITION = re.compile(
    r"""
    \d[.,]\d{3,}\W{0,3}[NS]?[,;/\s]\s?[-EW]?\d{1,3}[.,]\d{3}  # 51.5012, -2.5034
    | \d°\s?\d{1,2}[.'\N{PRIME}]                              # Degrees and minutes
    | \b\d{6}[,;/\s]\s?\d{5,7}\b                              # An easting and a northing
    | \b[HJNOST][A-HJ-Z]?\s?\d{3,5}\s?\d{3,5}\b               # ST 123 456
    | ///\w+\.\w+\.\w+ | w3w\.co | what3words\.com | goo\.gl | google\.[a-z.]{2,6}/maps
    """,
    re.VERBOSE,
)


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def overlaps(self, other: "_Box") -> bool:
        beside = self.right <= other.left or other.right <= self.left
        return not (beside or self.bottom <= other.top or other.bottom <= self.top)


class Marker(NamedTuple):
    """A site's dot, and the point at which its name begins or ends. Units are the picture's."""

    name: str
    x: float
    y: float
    name_x: float
    name_y: float

    @property
    def needs_line(self) -> bool:
        return math.dist((self.x, self.y), (self.name_x, self.name_y)) > _LINE_HEIGHT


@dataclass(frozen=True, slots=True)
class SiteMap:
    """North is up. The scale bar is `scale_width` long, and stands for `scale_m`."""

    height: int
    markers: list[Marker]
    scale_m: float
    scale_width: float
    width: int = WIDTH

    @property
    def scale_name(self) -> str:
        return f"{self.scale_m / 1000:g} km" if self.scale_m >= 1000 else f"{self.scale_m:g} m"


def draw_map(positions: Mapping[str, Position]) -> SiteMap | None:
    """Return None unless there are two places, as one dot would show nothing."""
    if len(set(positions.values())) < 2:
        return None
    metres = _in_metres(positions)
    easts, souths = zip(*metres.values(), strict=True)
    wide_m, tall_m = (max(max(each) - min(each), _LEAST_EXTENT_M) for each in (easts, souths))
    per_metre = min((WIDTH - 2 * _MARGIN_X) / wide_m, (_MOST_HEIGHT - 2 * _MARGIN_Y) / tall_m)
    height = max(_LEAST_HEIGHT, round(tall_m * per_metre) + 2 * _MARGIN_Y)
    middle_east, middle_south = ((max(each) + min(each)) / 2 for each in (easts, souths))
    dots = {
        name: (
            round(WIDTH / 2 + (east - middle_east) * per_metre, 1),
            round(height / 2 + (south - middle_south) * per_metre, 1),
        )
        for name, (east, south) in metres.items()
    }
    scale_m = _round_length(WIDTH / 4 / per_metre)
    return SiteMap(height, list(_named(dots, height)), scale_m, round(scale_m * per_metre, 1))


def _in_metres(positions: Mapping[str, Position]) -> dict[str, tuple[float, float]]:
    """Return how far east and south of the first site each is, also across the date line."""
    first_latitude, first_longitude = next(iter(positions.values()))
    latitudes = [latitude for latitude, _ in positions.values()]
    narrowing = math.cos(math.radians((min(latitudes) + max(latitudes)) / 2))
    return {
        name: (
            ((longitude - first_longitude + 180) % 360 - 180) * narrowing * _METRES_IN_A_DEGREE,
            (first_latitude - latitude) * _METRES_IN_A_DEGREE,
        )
        for name, (latitude, longitude) in positions.items()
    }


def _round_length(most_m: float) -> float:
    power = 10.0 ** math.floor(math.log10(most_m))
    return next(digit * power for digit in (5, 2, 1) if digit * power <= most_m)


def _named(dots: Mapping[str, tuple[float, float]], height: int) -> Iterator[Marker]:
    """Put each name in the nearest free place. Where there is none, a dot goes without its name."""
    reach = _DOT_RADIUS
    taken = [_Box(x - reach, y - reach, x + reach, y + reach) for x, y in dots.values()]
    for site, (x, y) in dots.items():
        name = site if len(site) <= _LONGEST_NAME else f"{site[: _LONGEST_NAME - 1]}…"
        near = [box for box in taken if abs(box.top - y) < _LABEL_DISTANCES.stop + _LINE_HEIGHT]
        for name_x, name_y, box in _places_beside(x, y, len(name) * _LETTER_WIDTH):
            is_on_map = box.left > 0 and box.right < WIDTH and 0 < box.top < height - _MARGIN_Y + 6
            if is_on_map and not any(map(box.overlaps, near)):
                taken.append(box)
                yield Marker(name, x, y, round(name_x, 1), round(name_y, 1))
                break
        else:
            yield Marker("", x, y, x, y)


def _places_beside(x: float, y: float, width: float) -> Iterator[tuple[float, float, _Box]]:
    for distance in _LABEL_DISTANCES:
        for degrees in (0, 180, -45, 45, -135, 135, -80, 80, -100, 100):
            name_x = x + distance * math.cos(math.radians(degrees))
            name_y = y + distance * math.sin(math.radians(degrees))
            left, top = name_x if name_x >= x else name_x - width, name_y - _LINE_HEIGHT / 2
            yield name_x, name_y, _Box(left, top, left + width, top + _LINE_HEIGHT)


def without_coordinates(details: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the cells by heading, but for those whose heading or text gives a position."""
    return {
        heading: text
        for heading, text in details
        if not (_HEADING.search(column_key(heading)) or _POSITION.search(text))
    }
