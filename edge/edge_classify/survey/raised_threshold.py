"""What a raised threshold leaves out of nights with no find. Whatever gives zeros must say it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edge_classify.store.connection import Store
from edge_classify.store.records import NO_SITE
from edge_classify.store.totals import left_out_tallies
from edge_classify.survey.nights import parse_night
from edge_classify.survey.outcomes import Bearing, EventKind, Outcome, Survey
from edge_classify.wording import counted, hint, listed, site_order


@dataclass(frozen=True, slots=True)
class UnderThreshold:
    """Unchecked events that could be an animal, and that only a raised threshold leaves out."""

    events: int
    best_score: float
    sites: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"{counted(self.events, 'unchecked event')} that could be this animal, scoring up to "
            f"{round(self.best_score, 2)}, on nights with no find. The threshold was raised "
            "after the recordings were analysed. Without that change, "
            "each of these events would prevent a “not found” on its night."
        )


def left_out_by_label(
    store: Store, survey: Survey, labels: Sequence[str]
) -> dict[str, UnderThreshold]:
    """Sum up the events of nights with no find, as the others could change no outcome."""
    if survey.selection.min_score is not None and survey.selection.min_score_is_threshold:
        return {}
    with_groups = {*labels, *filter(None, map(survey.groups.of, labels))}
    tallies, found = left_out_tallies(store, survey.unfiltered, with_groups), {}
    for label in labels:
        own = [
            x
            for x in tallies
            if x.site != NO_SITE
            and survey.bearing(EventKind.of(x, set_aside=False), label) is not Bearing.IS_NOT_IT
            and survey.cell(x.site, parse_night(x.night), label).outcome is not Outcome.DETECTED
        ]
        if own:
            sites = tuple(sorted({x.site for x in own}, key=site_order))
            found[label] = UnderThreshold(
                sum(x.events for x in own), max(x.best_score for x in own), sites
            )
    return found


def left_out_notes(store: Store, survey: Survey) -> list[str]:
    """Say what is left out for the survey's questions, once for labels that share their events."""
    labels = defaultdict(list)
    for label, each in left_out_by_label(store, survey, survey.questions).items():
        labels[each].append(hint(label, label.replace("_", " ")))
    return [
        f"Left out by a raised threshold, for {listed(own)} at {listed(each.sites)}: {each}"
        for each, own in labels.items()
    ]
