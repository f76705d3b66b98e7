"""What a raised threshold leaves out of nights with no find. Whatever gives zeros must say it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from edge_classify.survey.outcomes import Outcome, Survey
from edge_classify.wording import counted, hint, listed, site_order


@dataclass(frozen=True, slots=True)
class UnderThreshold:
    """Unchecked events that could be an animal, and that only a raised threshold leaves out."""

    events: int
    best_score: float
    sites: tuple[str, ...]
    zeros: int
    """The nights that would be `to check` with these events, and are `not detected` without."""

    def __str__(self) -> str:
        effect = (
            f"The result “not found” rests on that change on {counted(self.zeros, 'night')}."
            if self.zeros
            else "So far, no result “not found” rests on that change."
        )
        return (
            f"{counted(self.events, 'unchecked event')} that could be this animal, scoring up to "
            f"{round(self.best_score, 2)}, on nights with no find. The threshold was raised after "
            f"the recordings were analysed. {effect}"
        )


def left_out_by_label(survey: Survey, labels: Sequence[str]) -> dict[str, UnderThreshold]:
    """Sum up the events of nights with no find, as the others could change no outcome."""
    found = {}
    for label in labels:
        own, zeros = [], 0
        for at in survey.under_threshold:
            tallies = survey.left_out(at, label)
            if tallies and (outcome := survey.cell(*at, label).outcome) is not Outcome.DETECTED:
                own += tallies
                zeros += outcome is Outcome.NOT_DETECTED
        if own:
            found[label] = UnderThreshold(
                events=sum(x.events for x in own),
                best_score=max(x.best_score for x in own),
                sites=tuple(sorted({x.site for x in own}, key=site_order)),
                zeros=zeros,
            )
    return found


def left_out_notes(survey: Survey) -> list[str]:
    """Say what is left out for the survey's questions, once for labels that share their events."""
    labels = defaultdict(list)
    for label, each in left_out_by_label(survey, survey.questions).items():
        labels[each].append(hint(label, label.replace("_", " ")))
    return [
        f"Left out by a raised threshold, for {listed(own)} at {listed(each.sites)}: {each}"
        for each, own in labels.items()
    ]
