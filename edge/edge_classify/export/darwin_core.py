"""Darwin Core occurrences, with the terms that GBIF and the NBN Atlas ask for."""

from collections.abc import Iterator
from typing import TextIO

from edge_classify.export.publishing import KINGDOM, PROTOCOL, Occurrence, Publishing, Remarks
from edge_classify.export.tables import write_csv
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow
from edge_classify.store.selection import Selection
from edge_classify.wording import hint

_WITHHELD = "Exact position, site name and notes"
_UNVERIFIED = "Unverified events ({}) name only a broad group."
_COLUMNS = [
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
            yield list(map(terms.get, _COLUMNS))

    write_csv(stream, _COLUMNS, rows())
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
        "identificationRemarks": _how_identified(event),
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
