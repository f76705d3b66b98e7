"""What the page may ask of the server. A field's description is shown when its value is refused."""

from dataclasses import replace
from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from edge_classify.export.formats import ExportOptions
from edge_classify.export.publishing import Publishing
from edge_classify.store.review_queue import Order
from edge_classify.store.selection import VERDICT_CHOICES, Selection
from edge_classify.survey.precision import DEFAULT_TARGET

MAX_EVENTS_AT_ONCE = 500
MAX_ID = 2**63 - 1
MAX_PASSED = 2500
QUEUE_LENGTH = 2000

Id = Annotated[int, Field(ge=0, le=MAX_ID, strict=True)]
Score = Annotated[float | None, Field(ge=0, le=1, description="A score runs from 0 to 1.")]
Night = Annotated[date | None, Field(description="A night is a date, such as 2025-08-19.")]
Milliseconds = Annotated[float, Field(ge=-1e6, le=1e6)]
Kilohertz = Annotated[float, Field(ge=-1e4, le=1e4)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class PartOfSurvey(Request):
    label: str | None = None
    site: str | None = None
    first_night: Night = None
    last_night: Night = None

    @property
    def selection(self) -> Selection:
        return Selection(
            labels=() if self.label is None else (self.label,),
            sites=() if self.site is None else (self.site,),
            first_night=self.first_night,
            last_night=self.last_night,
        )


class WantedDownload(PartOfSurvey):
    """`scientific_names` and `taxon_ids` hold one on each line."""

    name: str
    by_visit: bool = False
    exact_positions: bool = False
    country: str = ""
    identified_by: str = ""
    recorded_by: str = ""
    licence: str = ""
    rights_holder: str = ""
    dataset: str = ""
    scientific_names: str = ""
    taxon_ids: str = ""

    @property
    def options(self) -> ExportOptions:
        publishing = Publishing.of(
            exact_positions=self.exact_positions,
            namings=filter(str.strip, self.scientific_names.splitlines()),
            country=self.country,
            taxon_ids=filter(str.strip, self.taxon_ids.splitlines()),
            identified_by=self.identified_by,
            recorded_by=self.recorded_by,
            licence=self.licence,
            rights_holder=self.rights_holder,
            dataset=self.dataset,
        )
        return ExportOptions(by_visit=self.by_visit, publishing=publishing)


class Filters(PartOfSurvey):
    suggested: str | None = None
    min_score: Score = None
    max_score: Score = None
    verdict: Literal[
        "unjudged",
        "unsure",
        "unverified",
        "verified",
        "confirmed",
        "relabelled",
        "rejected",
        "any",
        "set aside",
        "disputed",
        "look again",
    ] = "unjudged"
    order: Order | Literal["nights", "like", "together"] = Order.RARE
    like: Annotated[int, Field(ge=0, le=MAX_ID)] = 0
    """The event with which the orders "like" and "together" compare."""

    @property
    def selection(self) -> Selection:
        stands_for = {"set aside": "unjudged", "disputed": "any", "look again": "any"}
        return replace(
            super().selection,
            suggested=() if self.suggested is None else (self.suggested,),
            min_score=self.min_score,
            max_score=self.max_score,
            verdicts=VERDICT_CHOICES[stands_for.get(self.verdict, self.verdict)],
            set_aside=self.verdict == "set aside",
        )


class QueueRequest(Filters):
    length: Annotated[int, Field(ge=1, le=10_000_000)] = QUEUE_LENGTH


class NightsRequest(Filters):
    """The next events of the nights that wait, less those that the person has passed over."""

    count: Annotated[int, Field(ge=1, le=MAX_EVENTS_AT_ONCE)] = 1
    passed: Annotated[list[Id], Field(max_length=MAX_PASSED)] = []
    passed_nights: Annotated[list[Id], Field(max_length=MAX_PASSED)] = []
    """An event of each night that is to be left for later."""


class WorkloadRequest(Filters):
    event: Annotated[int | None, Field(ge=0, le=MAX_ID)] = None
    """The event on show."""


class AcceptedScore(Request):
    """With no score, the label's acceptance is withdrawn."""

    label: str
    score: Score = None


class PrecisionRequest(Filters):
    precision: Annotated[
        float, Field(gt=0, le=1, description="The precision to reach runs from 1 to 100 %.")
    ] = DEFAULT_TARGET


class View(Request):
    """What the large picture shows, in ms from the start of the event. By default, its close-up."""

    start_ms: Milliseconds | None = None
    end_ms: Milliseconds | None = None
    low_khz: Kilohertz | None = None
    high_khz: Kilohertz | None = None
    contrast: Annotated[float, Field(ge=-1, le=1)] = 0
    wide: bool = False
    """With the seconds before and after the event."""


class ShownEvent(Request):
    """An event, and the verdict, note and learned species that the person saw on it."""

    id: Id
    revision: str | None
    replaces: str | None = None
    """When the verdict was given that the person knows to be theirs, or has been warned of."""


class Judgement(Request):
    events: Annotated[list[ShownEvent], Field(min_length=1, max_length=MAX_EVENTS_AT_ONCE)]
    verdict: Literal["confirmed", "rejected", "relabelled", "unsure"]
    label: str = ""
    reviewer: str = ""


class OfferedEvent(ShownEvent):
    suggestion: str
    """The name that the person saw offered, whatever has been learned since."""


class TakenSuggestions(Request):
    events: Annotated[list[OfferedEvent], Field(min_length=1, max_length=MAX_EVENTS_AT_ONCE)]
    reviewer: str = ""


class ClipReading(Request):
    after: Id


class TypedNote(Request):
    event: ShownEvent
    text: str
    reviewer: str = ""


class MissedCall(Request):
    """A box, in ms from the start of the event beside which it was drawn."""

    start_ms: Milliseconds
    end_ms: Milliseconds
    low_khz: Kilohertz
    high_khz: Kilohertz
    label: str
    reviewer: str = ""


class Undoing(Request):
    verdicts: Annotated[list[Id], Field(min_length=1, max_length=MAX_EVENTS_AT_ONCE)]
