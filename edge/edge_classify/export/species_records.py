"""Records that are sent on: rows for iRecord or a records centre, and Darwin Core occurrences."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import TextIO
from uuid import NAMESPACE_URL, uuid5

from edge_classify.export.publishing import KINGDOM, PROTOCOL, Occurrence, Publishing, Remarks
from edge_classify.export.tables import write_csv
from edge_classify.names import GROUPS, label_key, name_key
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import (
    UNVERIFIED,
    VERDICT_CHOICES,
    VERIFIED,
    Selection,
    has_events,
)
from edge_classify.wording import counted, hint

# Where iRecord has a field for a column, the column bears its name.
RECORD_COLUMNS = (
    *("External record ID", "Species or taxon name", "Common name", "Taxon Version Key"),
    *("Date", "Time", "Night", "Spatial reference", "Spatial reference system"),
    *("Latitude", "Longitude", "Uncertainty (m)", "Location name"),
    *("Recorder names", "Identified By", "Method", "Verified events", "Occurrence comment"),
)
_LATITUDE_AND_LONGITUDE = "4326"
_ONLY_A_GROUP = "Events ({}) are left out, as they were verified only as a broad group. Name them."
_NO_IDENTIFIER = "Records ({}) have no identifier. Name one"
_UNVERIFIED_LEFT_OUT = "Only verified events make records. Unverified ones are left out."
_BLURRED = (
    "Positions are blurred to about 10 km, and site names withheld, as many of these animals are "
    "protected. For a records centre that keeps them private, "
)

_WITHHELD = "Exact position, site name and notes"
_DISPUTED = "; disputed by another person"
_UNVERIFIED = "Unverified events ({}) name only a broad group."
_DARWIN_CORE_COLUMNS = [
    *("occurrenceID", "basisOfRecord", "occurrenceStatus", "eventDate", "samplingProtocol"),
    *("scientificName", "taxonRank", "kingdom", "verbatimIdentification"),
    *("identificationVerificationStatus", "identificationRemarks"),
    *("decimalLatitude", "decimalLongitude", "geodeticDatum", "coordinateUncertaintyInMeters"),
    *("locationID", "dataGeneralizations"),
    *("identifiedBy", "dateIdentified", "occurrenceRemarks"),
    *("countryCode", "organismQuantity", "organismQuantityType", "informationWithheld"),
    *("datasetName", "license", "rightsHolder", "institutionCode", "recordedBy"),
    *("taxonID", "vernacularName", "gridReference", "locality"),
]
_NBN_COUNTRIES = ("", "GB", "IM")


@dataclass(slots=True)
class _Record:
    """The verified events of one taxon at one site on one night. The first gives time and place."""

    first: Occurrence
    first_at: datetime
    events: int = 0
    disputed: int = 0
    identifiers: set[str] = field(default_factory=set)
    notes: set[str] = field(default_factory=set)


def write_records(
    store: Store, selection: Selection, stream: TextIO, publishing: Publishing
) -> list[str]:
    remarks = Remarks()
    write_csv(stream, RECORD_COLUMNS, record_rows(store, selection, publishing, remarks))
    undecided = selection.verdicts & VERDICT_CHOICES[UNVERIFIED]
    if undecided and has_events(store, replace(selection, verdicts=undecided)):
        remarks[_UNVERIFIED_LEFT_OUT] += 1
    return remarks.lines()


def record_rows(
    store: Store, selection: Selection, publishing: Publishing, remarks: Remarks
) -> Iterator[list[object]]:
    """Yield the cells of `RECORD_COLUMNS`, by site, night and name."""
    records = _records(store, selection, publishing, remarks)
    how_to_name = hint(': --identified-by "Surname, First name"', " among the other choices.")
    how_to_unblur = hint(
        "give --exact-positions.", "tick “Exact positions” among the other choices."
    )
    for _, record in sorted(records.items()):
        if not record.identifiers:
            remarks[_NO_IDENTIFIER + how_to_name] += 1
        if record.first.place and record.first.place.blurring:
            remarks[_BLURRED + how_to_unblur] += 1
        cells = _cells(record, publishing)
        yield [cells.get(column) for column in RECORD_COLUMNS]


def _records(
    store: Store, selection: Selection, publishing: Publishing, remarks: Remarks
) -> dict[tuple[str, str, str], _Record]:
    records: dict[tuple[str, str, str], _Record] = {}
    if not (verdicts := VERIFIED & (selection.verdicts or VERIFIED)):
        return records
    for occurrence in publishing.occurrences(store, replace(selection, verdicts=verdicts), remarks):
        event, heard_at = occurrence.event, occurrence.event.heard_at
        if occurrence.taxon in GROUPS.values():
            remarks[_ONLY_A_GROUP] += 1
        elif heard_at and event.night:
            at = heard_at.replace(tzinfo=None)
            key = event.site, event.night, occurrence.taxon.name
            record = records.setdefault(key, _Record(occurrence, at))
            if at < record.first_at:
                record.first, record.first_at = occurrence, at
            record.events += 1
            record.disputed += occurrence.is_disputed
            record.identifiers.update(filter(None, [occurrence.identified_by]))
            record.notes.update(filter(None, [occurrence.note]))
    return records


def _cells(record: _Record, publishing: Publishing) -> dict[str, object]:
    first, event = record.first, record.first.event
    identity = [event.recorder, name_key(event.site), event.night, label_key(first.taxon.name)]
    comment = [f"Identified by {PROTOCOL}: {counted(record.events, 'event')} verified."]
    if record.disputed:
        comment.append(f"Another person disputed {record.disputed} of {record.events}.")
    cells: dict[str, object] = {
        "External record ID": str(uuid5(NAMESPACE_URL, "/".join(map(str, identity)))),
        "Species or taxon name": first.taxon.name,
        "Common name": first.taxon.english,
        "Taxon Version Key": publishing.taxon_id(first),
        "Date": record.first_at.date(),
        "Time": f"{record.first_at:%H:%M}",
        "Night": date.fromisoformat(str(event.night)),
        "Location name": first.site,
        "Recorder names": publishing.recorded_by,
        "Identified By": "; ".join(sorted(record.identifiers)),
        "Method": PROTOCOL,
        "Verified events": record.events,
    }
    if place := first.place:
        latitude, longitude = place.position
        in_degrees = f"{_with_hemisphere(latitude, 'NS')}, {_with_hemisphere(longitude, 'EW')}"
        cells |= {
            "Spatial reference": str(place.square or in_degrees),
            "Spatial reference system": (
                place.square.grid.name if place.square else _LATITUDE_AND_LONGITUDE
            ),
            "Latitude": latitude,
            "Longitude": longitude,
            "Uncertainty (m)": place.uncertainty_m,
        }
        comment += [f"{place.blurring}."] if place.blurring else []
    return cells | {"Occurrence comment": " ".join([*comment, *sorted(record.notes)])}


def _with_hemisphere(degrees: float, letters: str) -> str:
    """Write -3.2 as 3.2W. With a minus sign, a spreadsheet would take the cell for a formula."""
    digits = f"{abs(degrees):.6f}".rstrip("0")
    return f"{digits}{'0' * digits.endswith('.')}{letters[degrees < 0]}"


def write_darwin_core(
    store: Store, selection: Selection, stream: TextIO, publishing: Publishing
) -> list[str]:
    remarks, without_id = Remarks(), set()

    def rows() -> Iterator[list[object]]:
        for occurrence in publishing.occurrences(store, selection, remarks):
            terms = _terms(occurrence, publishing)
            if not occurrence.event.verified:
                remarks[_UNVERIFIED + hint(" Leave them out with --verdict verified.")] += 1
            if not terms["taxonID"]:
                without_id.add(occurrence.taxon.name)
            yield list(map(terms.get, _DARWIN_CORE_COLUMNS))

    write_csv(stream, _DARWIN_CORE_COLUMNS, rows())
    return remarks.lines() + _missing_terms(publishing, without_id)


def _missing_terms(publishing: Publishing, without_id: set[str]) -> list[str]:
    """Name the options that would fill the terms which a portal asks for."""
    notes = []
    if not publishing.country:
        notes.append(
            "GBIF strongly recommends a country. Give it "
            + hint("like this: --country GB", "among the other choices.")
        )
    given = {
        hint("--dataset", "the dataset's name"): publishing.dataset,
        hint("--licence", "a licence"): publishing.licence,
        hint("--rights-holder", "the rights holder"): publishing.rights_holder,
        hint("--recorded-by", "who recorded them"): publishing.recorded_by,
    }
    missing = [option for option, value in given.items() if not value]
    missing += [
        hint(f'--taxon-id "{name}=KEY"', f"the taxon key of {name}") for name in sorted(without_id)
    ]
    if missing and publishing.country in _NBN_COUNTRIES:
        notes.append(f"For the NBN Atlas, also give: {', '.join(missing)}")
    return notes


def _terms(occurrence: Occurrence, publishing: Publishing) -> dict[str, object]:
    event, taxon = occurrence.event, occurrence.taxon
    terms: dict[str, object] = {
        "occurrenceID": f"urn:uuid:{event.event_id}",
        "basisOfRecord": "MachineObservation",
        "occurrenceStatus": "present",
        "eventDate": event.start_time,
        "samplingProtocol": PROTOCOL,
        "scientificName": taxon.name,
        "taxonRank": taxon.rank,
        "kingdom": KINGDOM.name,
        "taxonID": publishing.taxon_id(occurrence),
        "vernacularName": taxon.english,
        "verbatimIdentification": event.final_label,
        "identificationVerificationStatus": "Accepted" if event.verified else "Unconfirmed",
        "identificationRemarks": _how_identified(event) + _DISPUTED * occurrence.is_disputed,
        "identifiedBy": occurrence.identified_by,
        "dateIdentified": event.judged_at[:10] if event.verified and event.judged_at else "",
        "occurrenceRemarks": occurrence.note,
        "locationID": occurrence.site,
        "locality": occurrence.site,
        "countryCode": publishing.country,
        # Sound cannot give an `individualCount`.
        "organismQuantity": event.calls or 1,
        "organismQuantityType": "calls" if event.calls else "call sequences",
        "informationWithheld": "" if publishing.exact_positions else _WITHHELD,
        "datasetName": publishing.dataset,
        "license": publishing.licence,
        "rightsHolder": publishing.rights_holder,
        "institutionCode": publishing.rights_holder,
        "recordedBy": publishing.recorded_by,
    }
    if place := occurrence.place:
        terms |= {
            "decimalLatitude": place.position[0],
            "decimalLongitude": place.position[1],
            "geodeticDatum": "EPSG:4326",
            "coordinateUncertaintyInMeters": place.uncertainty_m,
            "gridReference": place.square and str(place.square),
            "dataGeneralizations": place.blurring and f"{place.blurring}; site name withheld",
        }
    return terms


def _how_identified(event: EventRow) -> str:
    # A model that may have learned a name from this very verdict did not give that name.
    model, verdict = event.model, event.verdict
    named_by_person_first = event.verified and event.judged_before_naming
    if named_by_person_first:
        model = event.found_by
        verdict = "confirmed" if event.final_label == event.detected_as else "relabelled"
    remarks = f"Model {model} gave {event.detected_as} a score of {event.score}"
    if event.named_from and not named_by_person_first:
        remarks += f", and named it {event.label}"
    if event.added:
        remarks = "Missed by the model, and added by a person"
    return f"{remarks}; {verdict} on review" if verdict else remarks
