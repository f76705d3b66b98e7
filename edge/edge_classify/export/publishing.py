"""What a record that is sent on may say: which animal, where, and under whose name."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.resources import files
from typing import Any, NamedTuple, Self

from edge_classify.errors import UserError
from edge_classify.names import (
    GROUPS,
    TAXA,
    Groups,
    Taxon,
    label_key,
    parse_name,
    scientific_taxon,
)
from edge_classify.store.connection import Store
from edge_classify.store.deployments import stated_grid_references
from edge_classify.store.labels import read_groups
from edge_classify.store.records import EventRow, Position, position_of
from edge_classify.store.selection import Selection, selected_events
from edge_classify.store.verdicts import disagreements
from edge_classify.survey.grid_references import GridSquare
from edge_classify.wording import hint

KINGDOM = TAXA["Animalia"]
LICENCES = ("CC0", "CC-BY", "CC-BY-NC", "OGL")
PROTOCOL = "passive ultrasonic recording"
GRID_DEGREES = 0.1
_METRES_PER_DEGREE = 111_700  # No degree of latitude or longitude is longer.
_EARSHOT_M = 100  # An allowance for how far off the animal was, and for the error of a GPS.
_NO_POSITION = "Events ({}) have no position. "
_DISPUTED = "Events ({}) were verified against another person's verdict. Their records say so."
_NOTES_WITHHELD = "Notes ({}) may give a site away, so only "


class Remarks(Counter[str]):
    """Counts the things that the user must be told. In each sentence, {} stands for its count."""

    def lines(self) -> list[str]:
        return [sentence.replace("{}", str(count), 1) for sentence, count in self.items()]


class PublicPlace(NamedTuple):
    """Where a record says that the animal was. `square` is from a sheet's grid reference."""

    position: Position
    uncertainty_m: int
    square: GridSquare | None = None
    blurring: str = ""


class Occurrence(NamedTuple):
    """A dated event at a site, with what may be published of it. What is withheld is empty."""

    event: EventRow
    taxon: Taxon
    place: PublicPlace | None
    site: str
    note: str
    identified_by: str
    is_disputed: bool
    """Another person had rejected this verified event, or named another animal."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Publishing:
    """The user's options for records. `names` and `taxon_ids` go by `label_key`."""

    exact_positions: bool = False
    names: Mapping[str, Taxon] = field(default_factory=dict)
    taxon_ids: Mapping[str, str] = field(default_factory=dict)
    country: str = ""
    identified_by: str = ""
    recorded_by: str = ""
    licence: str = ""
    rights_holder: str = ""
    dataset: str = ""

    @classmethod
    def of(
        cls,
        namings: Iterable[str] = (),
        taxon_ids: Iterable[str] = (),
        country: str = "",
        licence: str = "",
        **others: Any,
    ) -> Self:
        """Check the user's options. Each naming is typed as `label=Genus species`."""
        if country and country.upper() not in _country_codes():
            raise UserError(
                hint("--country ") + f"{country!r} is no ISO 3166 code. Give one like GB or NZ."
            )
        if licence and licence.upper() not in LICENCES:
            raise UserError(
                hint("--licence ") + f"{licence!r} is not known. Give {', '.join(LICENCES)}."
            )
        return cls(
            names=dict(map(_label_and_taxon, namings)),
            taxon_ids=dict(map(_name_and_taxon_id, taxon_ids)),
            country=country.upper(),
            licence=licence.upper(),
            **others,
        )

    def taxon_id(self, occurrence: Occurrence) -> str:
        """Return the key that the user gave for the taxon, or for a verified event's own name."""
        if not self.taxon_ids:
            return ""
        event = occurrence.event
        names = [occurrence.taxon.name, *[event.shown_label] * event.verified]
        return next(filter(None, (self.taxon_ids.get(label_key(name)) for name in names)), "")

    def occurrences(
        self, store: Store, selection: Selection, remarks: Remarks
    ) -> Iterator[Occurrence]:
        """Yield the selected events that can be records, and count the others in `remarks`."""
        groups = read_groups(store)
        taxon_of = cache(partial(self._taxon, groups))
        disputed_ids = {
            each.event.id
            for each in disagreements(store, selection)
            if each.event.verified and each.is_about(each.event.shown_label, groups)
        }
        place_of = cache(partial(self._place, stated_grid_references(store)))
        exact = hint("--exact-positions", "“Exact positions”")
        for event in selected_events(store, selection):
            label = event.final_label
            if label is None:
                remarks["Rejected events ({}) are not occurrences, and are left out."] += 1
            elif not event.site:
                remarks["Events outside every deployment ({}) are left out."] += 1
            elif not event.start_time or event.doubtful_clock:
                remarks["Events with no date or a doubtful clock ({}) are left out."] += 1
            elif (taxon := taxon_of(label, event.verified)) is None:
                remedy = hint(
                    f'Give it one: --name "{label}=Genus species".',
                    "Give it one among the other choices.",
                )
                remarks[
                    f"Events ({{}}) are left out: {label!r} has no scientific name. {remedy}"
                ] += 1
            else:
                if (position := position_of(event.latitude, event.longitude)) is None:
                    remarks[_NO_POSITION + how_to_give_a_position()] += 1
                if event.note and not self.exact_positions:
                    remarks[f"{_NOTES_WITHHELD}{exact} includes them."] += 1
                if event.id in disputed_ids:
                    remarks[_DISPUTED + hint(" To list them: --format disagreements")] += 1
                yield Occurrence(
                    event=event,
                    taxon=taxon,
                    place=place_of(position) if position else None,
                    site=event.site if self.exact_positions else "",  # A name can give it away.
                    note=(event.note or "") if self.exact_positions else "",
                    identified_by=(event.reviewer or self.identified_by) if event.verified else "",
                    is_disputed=event.id in disputed_ids,
                )

    def _taxon(self, groups: Groups, label: str, verified: bool) -> Taxon | None:
        """Return the taxon that may be claimed. For an unverified event it is the broad group."""
        taxon = self.names.get(label_key(label)) or parse_name(label).taxon
        if verified:
            return taxon
        group = (taxon and taxon.group) or groups.of(label)
        return GROUPS.get(group or "", taxon and KINGDOM)

    def _place(self, grid_references: Mapping[Position, str], position: Position) -> PublicPlace:
        square = GridSquare.parse(grid_references.get(position, ""))
        if square and square.centre == position:
            square = square if self.exact_positions else square.hectad
            blurring = "" if self.exact_positions else "Position given as its 10 km square"
            return PublicPlace(square.centre, _uncertainty_m(square.side_m), square, blurring)
        if self.exact_positions:
            decimals = max(len(f"{each:.6f}".rstrip("0").partition(".")[2]) for each in position)
            return PublicPlace(position, _uncertainty_m(10.0**-decimals * _METRES_PER_DEGREE))
        latitude, longitude = (round(round(x / GRID_DEGREES) * GRID_DEGREES, 6) for x in position)
        return PublicPlace(
            position=(latitude, longitude),
            uncertainty_m=_uncertainty_m(GRID_DEGREES * _METRES_PER_DEGREE),
            blurring=f"Coordinates rounded to {GRID_DEGREES} degree",
        )


def how_to_give_a_position() -> str:
    return hint("Give it in a sheet: see edge-classify deployments.", "Give it under Sites.")


def _as_typed(option: str, value: str) -> str:
    return hint(f'{option} "{value}"', value)


def _uncertainty_m(side_m: float) -> int:
    """Return how far an animal may have been from the centre of the square of its recorder."""
    return math.ceil(math.sqrt(0.5) * side_m) + _EARSHOT_M


def _label_and_taxon(naming: str) -> tuple[str, Taxon]:
    label, _, name = naming.rpartition("=")
    taxon = scientific_taxon(" ".join(name.split()))
    if not label or taxon is None:
        raise UserError(
            f"{hint('--name ')}{naming!r} is not a label and its scientific name. "
            f"Write it like this: {_as_typed('--name', 'snow vole=Chionomys nivalis')}"
        )
    return label_key(label), taxon


def _name_and_taxon_id(typed: str) -> tuple[str, str]:
    name, _, key = (part.strip() for part in typed.partition("="))
    if not (name and key):
        raise UserError(
            f"{hint('--taxon-id ')}{typed!r} is not a name and its key. "
            f"Write it like this: {_as_typed('--taxon-id', 'Hazel dormouse=KEY')}"
        )
    return label_key(name), key


def _country_codes() -> set[str]:
    listing = files("tzdata").joinpath("zoneinfo/iso3166.tab").read_text(encoding="utf-8")
    return {line[:2] for line in listing.splitlines() if not line.startswith("#")}
