"""What the report says in sentences: its findings, its methods, and how sure a silence is."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

from edge_classify.names import SMALL_MAMMAL, Groups, label_key, parse_name
from edge_classify.report.pages import duration, in_a_sentence, joined, spread
from edge_classify.report.recorder_use import RecordingTotals
from edge_classify.report.site_results import SiteResults
from edge_classify.store.totals import Checks
from edge_classify.store.verdicts import Disagreement
from edge_classify.survey.detectability import (
    Detectability,
    History,
    Range,
    estimate_detectability,
    why_no_estimate,
)
from edge_classify.survey.nights import runs
from edge_classify.survey.outcomes import Outcome
from edge_classify.survey.places import LONGEST_PAUSE
from edge_classify.survey.raised_threshold import UnderThreshold
from edge_classify.survey.visits import period_in_words
from edge_classify.wording import counted, site_order


@dataclass(slots=True)
class AnimalFinding:
    """The sites of the survey, by what can be said of one animal at each."""

    label: str
    is_target: bool
    verified: list[str] = field(default_factory=list)
    accepted: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    not_found: list[str] = field(default_factory=list)
    no_result: list[str] = field(default_factory=list)
    limits: dict[str, list[str]] = field(default_factory=dict)
    """The sites at which "not found" has each limit."""
    disputed: list[str] = field(default_factory=list)
    """The sites at which it was verified against another person's verdict, with how often."""
    overruled: list[str] = field(default_factory=list)
    """The sites at which one person named this animal, and a later verdict overruled that."""
    at_no_site: int = 0
    """The events that are or could be this animal, in recordings that count nowhere."""
    left_out: UnderThreshold | None = None

    @property
    def scientific_name(self) -> str | None:
        taxon = parse_name(self.label).taxon
        is_other = taxon and taxon.rank == "species" and taxon.name != self.label
        return taxon.name if taxon and is_other else None


def finding(
    label: str,
    is_target: bool,
    sites: Sequence[SiteResults],
    at_no_site: int,
    left_out: UnderThreshold | None,
) -> AnimalFinding:
    found = AnimalFinding(label, is_target, at_no_site=at_no_site, left_out=left_out)
    for site in sites:
        result = site.outcomes[label]
        match result.outcome:
            case Outcome.DETECTED:
                among = found.verified if site.totals[label].verified else found.accepted
            case Outcome.TO_CHECK:
                among = found.undecided
            case Outcome.NOT_DETECTED:
                among = found.not_found
            case _:
                among = found.no_result
        among.append(site.name)
        if result.limit:
            found.limits.setdefault(result.limit, []).append(site.name)
    return found


def with_disputes(
    findings: Sequence[AnimalFinding],
    disputes: Sequence[Disagreement],
    sites: Sequence[SiteResults],
    groups: Groups,
) -> list[AnimalFinding]:
    """State each dispute under both of its names, even one that only an overruled verdict gave."""
    by_key = {label_key(each.label): each for each in findings}
    by_name = {site.name: site for site in sites}
    disputes = [each for each in disputes if each.event.site in by_name]
    for name in sorted({v.name for each in disputes for v in each.overruled if v.name}):
        if groups.of(name) in (SMALL_MAMMAL, None):
            by_key.setdefault(label_key(name), AnimalFinding(name, is_target=False))
    for found in by_key.values():
        about = [each for each in disputes if each.is_about(found.label, groups)]
        stand = Counter(each.event.site for each in about if each.counts_as(found.label, groups))
        for site in sorted(stand, key=site_order):
            total = by_name[site].totals.get(found.label)
            verified = counted(total.verified if total else stand[site], "verified event")
            found.disputed.append(f"{site} ({stand[site]:,} of {verified})")
        fell = {each.event.site for each in about if not each.counts_as(found.label, groups)}
        found.overruled = sorted(fell, key=site_order)
    return [x for x in by_key.values() if x in findings or x.disputed or x.overruled]


@dataclass(frozen=True, slots=True)
class Certainty:
    """How easily one species is found or, in `why_not`, why the survey cannot tell."""

    label: str
    why_not: str | None
    estimate: Detectability | None
    found_nights: int
    visits: int
    waiting_nights: int
    silent: Mapping[int, list[str]]
    """The visits on which it was not found, by their number of surveyed nights."""

    def chances_of_missing(self) -> Iterator[tuple[int, Range, list[str]]]:
        for nights, names in sorted(self.silent.items()):
            if self.estimate:
                yield nights, self.estimate.chance_of_missing(nights), names


def certainty(label: str, sites: Sequence[SiteResults]) -> Certainty:
    histories, silent, waiting_nights = [], defaultdict(list), 0
    for site in sites:
        numbers = defaultdict(list)
        for results in site.dated:
            total, visit = results.totals[label], results.visit
            waiting_nights += total.waiting_nights
            if not (visit and total.answered_nights):
                continue
            histories.append(
                History(total.answered_nights, total.found_nights, total.verified_nights)
            )
            if results.outcomes[label].outcome is Outcome.NOT_DETECTED:
                numbers[total.empty_nights].append(str(visit.number))
        for nights, own in numbers.items():
            which = f"visit {joined(own)}" if len(own) < len(site.dated) else "each visit"
            silent[nights].append(site.name + f" ({which})" * (len(site.dated) > 1))
    why_not = why_no_estimate(histories)
    is_found = any(site.totals[label].found_nights for site in sites)
    if is_found and not any(each.found_nights for each in histories):
        why_not = "it was found only in recordings whose date is not known"
    return Certainty(
        label=label,
        why_not=why_not,
        estimate=None if why_not else estimate_detectability(histories),
        found_nights=sum(each.found_nights for each in histories),
        visits=len(histories),
        waiting_nights=waiting_nights,
        silent=silent,
    )


def how_it_was_recorded(
    sites: Sequence[SiteResults], recordings: RecordingTotals, daytime: bool
) -> str:
    if not (uses := recordings.at_sites):
        if any(site.has_excluded for site in sites):
            return "A person excluded the recordings from these sites and nights."
        return "There are no recordings from these sites and nights."
    parts = [results for site in sites for results in site.dated]
    days = [day for each in parts for day, night in each.nights.items() if day and night.listened_s]
    where = counted(len({use.site for use in uses}), "site")
    when = ""
    if days:
        is_unbroken = len(runs(days, LONGEST_PAUSE)) == 1
        nights = "on the night of" if len(set(days)) == 1 else "on the nights of"
        when = (
            f", {nights if is_unbroken else 'for part of'} {period_in_words(min(days), max(days))}"
        )
    sentences = [f"Unattended recorders were left at {where}{when}."]
    if daytime:
        sentences.append("This was a daytime survey, so listening by day counts.")
    if (most := max(len(site.dated) for site in sites)) > 1:
        fewest = min(len(site.dated) for site in sites)
        sentences.append(f"Each site had {'up to ' * (fewest < most)}{most} visits.")
    if devices := sorted({use.device for use in uses} - {""}):
        others = ["others that state no make"] * any(not use.device for use in uses)
        sentences.append(f"The equipment was {joined(devices + others)}.")
    if rates := {rate / 1000 for use in uses for rate in use.rates_hz if rate}:
        sentences.append(f"Sound was sampled at {spread(rates)} kHz.")
    if triggered := sum(use.triggered for use in uses):
        at = counted(len({use.site for use in uses if use.triggered}), "site")
        sentences.append(
            f"In {counted(triggered, 'recording')} at {at}, only sounds that set off the "
            "recorder's trigger were saved."
        )
    listened_s = sum(results.listened_s for site in sites for results in site.visits)
    made = counted(sum(use.recordings for use in uses), "recording")
    nights = f" over {counted(len(days), 'site-night')}" * bool(days)
    listening = f", and listened for {duration(listened_s)}{nights}" * bool(listened_s)
    sentences.append(f"The recorders made {made}{listening}.")
    if unanalysed := sum(use.unanalysed for use in uses):
        sentences.append(f"Of those recordings, {unanalysed:,} could not be analysed.")
    if retimed := sum(use.retimed for use in uses):
        at = joined(sorted({use.site for use in uses if use.retimed}))
        sentences.append(
            f"A clock was wrong at {at}, and the surveyor corrected the times of "
            f"{counted(retimed, 'recording')}."
        )
    return " ".join(sentences)


def how_it_was_analysed(recordings: RecordingTotals, checks: Sequence[Checks]) -> str:
    sentences = [
        f"The program edge-classify {version('edge-classify')} searched the recordings. It marks "
        "each run of calls (an “event”), proposes a name for it, and scores it from 0 to 1."
    ]
    for (model, thresholds), count in recordings.models.items():
        scores = [f"{v:g} for {in_a_sentence(x)}" for x, v in json.loads(thresholds).items()]
        sentences.append(
            f"Its model {model} analysed {counted(count, 'recording')}, and kept events that "
            f"scored at least {joined(scores)}."
        )
    if not checks:
        return " ".join([*sentences, "No event has been checked by a person."])
    people = sorted({each.reviewer for each in checks if each.reviewer})
    people += ["a person who gave no name"] * any(not each.reviewer for each in checks)
    who = joined(people) if any(each.reviewer for each in checks) else "a person"
    verified, rejected = sum(x.verified for x in checks), sum(x.rejected for x in checks)
    unsure = sum(x.unsure for x in checks)
    judged = verified + rejected + unsure
    outcomes = [f"{verified:,} verified", f"{rejected:,} rejected"]
    outcomes += [f"{unsure:,} left in doubt"] * bool(unsure)
    sentences.append(
        f"{counted(judged, 'event')} {'was' if judged == 1 else 'were'} checked by {who}: "
        f"{joined(outcomes)}."
    )
    return " ".join(sentences)
