"""The scores from which an event counts, and from which a model's word counts unchecked."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from edge_classify.detect.model_file import ModelInfo
from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL, known_spelling, label_key
from edge_classify.store import survey_settings as stored
from edge_classify.store import totals
from edge_classify.store.connection import Store
from edge_classify.store.labels import labels_searched_for, scored_species
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import (
    ACCEPTED_BY_DEFAULT,
    Accepted,
    accepted_scores,
    models_that_give,
    save_accepted_score,
)
from edge_classify.store.survey_settings import SET_ASIDE_LABEL as SET_ASIDE_LABEL
from edge_classify.store.totals import ScoreTally
from edge_classify.survey.effort import describe_least_effort
from edge_classify.survey.precision import precisions_from
from edge_classify.wording import counted

_NO_LABEL_AND_SCORE = "{!r} is not a label and a score up to 1, as in small_mammal=0.6"

_NEVER = "never"


def set_thresholds(store: Store, typed: Iterable[str]) -> None:
    """Set the survey's thresholds, each given as the user types it: `label=score`."""
    lowest_thresholds = dict.fromkeys(scored_species(store), 0.0) | stored.lowest_thresholds(store)
    chosen = dict(_parse(text, sorted(lowest_thresholds)) for text in typed)
    for label, score in chosen.items():
        if score < (lowest := lowest_thresholds[label]):
            raise UserError(
                f"Events of {label} were stored only down to {lowest:g}. To go as low "
                f"as {score:g}, set it under thresholds in a --config file, and classify again."
            )
    before = stored.survey_thresholds(store)
    stored.save_thresholds(
        store,
        {
            label: before.get(label, stored.Threshold())._replace(chosen=score)
            for label, score in chosen.items()
        },
    )


def reset_thresholds(store: Store) -> None:
    """Go back to the thresholds that a run's settings gave, or else to the models' own."""
    before = stored.survey_thresholds(store)
    stored.save_thresholds(store, {label: t._replace(chosen=None) for label, t in before.items()})


def events_by_label(store: Store) -> Counter[str]:
    """Count the events that reach the thresholds in force, but for those that were rejected."""
    events: Counter[str] = Counter()
    for tally in totals.tallies(store, Selection()):
        if tally.final_label:
            events[tally.final_label] += tally.events
    return events


def describe_change(before: Counter[str], after: Counter[str]) -> list[str]:
    """Say what new thresholds did to each label's events."""
    lines = [
        f"The change took {counted(events, 'event')} of {label} out of the count, which leaves "
        f"{after[label]:,}. A night with only such events can now count as not detected, although "
        "nobody has checked them."
        for label, events in sorted((before - after).items())
    ]
    lines += [
        f"The change brought {counted(events, 'event')} of {label} into the count, which makes "
        f"{after[label]:,}."
        for label, events in sorted((after - before).items())
    ]
    return lines or ["The change took no event out of the count, and brought none into it."]


def describe_thresholds(store: Store) -> list[str]:
    lines = []
    for use in stored.model_uses(store):
        lines.append(f"{use.model}, on {counted(use.recordings, 'recording')}:")
        lines += [
            f"  {label}={score:g}  (stored down to {use.lowest_scores[label]:g})"
            for label, score in use.thresholds.items()
        ]
    in_force = stored.survey_thresholds(store)
    lines += [
        f"{name}={score:g}  (a threshold on the name's own score)"
        for name in scored_species(store)
        if (score := in_force.get(name, stored.Threshold()).score)
    ]
    return [*lines, describe_needs_of_a_zero(store)]


def small_mammal_warning(info: ModelInfo, in_force: Mapping[str, float]) -> str:
    """Return a model's warning, unless its threshold is raised. `info` is as its file gives it."""
    is_raised = in_force.get(SMALL_MAMMAL, 0) > info.thresholds.get(SMALL_MAMMAL, 1)
    return "" if is_raised else info.small_mammal_warning


def describe_needs_of_a_zero(store: Store) -> str:
    least_effort_s, daytime = stored.stored_least_effort_s(store), stored.is_daytime_survey(store)
    return f"A zero needs {describe_least_effort(least_effort_s, daytime)}."


def min_score_notes(store: Store, min_score: float | None, labels: Sequence[str]) -> list[str]:
    """Return what a user must know of a `--min-score` below the threshold."""
    if min_score is None:
        return []
    notes = []
    for use in stored.model_uses(store):
        for label, threshold in use.thresholds.items():
            lowest = use.lowest_scores[label]
            if min_score < threshold and label in (labels or [label]):
                note = f"--min-score {min_score:g} is below {label}'s threshold of {threshold:g}"
                if min_score >= lowest:
                    notes.append(f"{note}, so weaker events count too.")
                else:
                    notes.append(
                        f"{note}, and events were stored only down to {lowest:g}. "
                        "To go lower, classify again with a lower threshold."
                    )
    return list(dict.fromkeys(notes))


def split_label_and_score(text: str) -> tuple[str, float]:
    """Read `label=score`, as the user types it."""
    name, _, number = text.rpartition("=")
    with suppress(ValueError):
        if name.strip() and 0 <= (score := float(number.replace(",", "."))) <= 1:
            return name.strip(), score
    raise UserError(_NO_LABEL_AND_SCORE.format(text))


def _parse(text: str, known: list[str]) -> tuple[str, float]:
    name, score = split_label_and_score(text)
    if not score:
        raise UserError(_NO_LABEL_AND_SCORE.format(text))
    if (label := known_spelling(name, known)) is None:
        raise UserError(f"No model here detects {name!r}. They detect: {', '.join(known)}.")
    return label, score


class Evidence(NamedTuple):
    """What verdicts say of one model's events from a score up. `low` to `high` holds 95 %."""

    model: str
    events: int
    judged: int
    right: int
    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        return (
            f"Of {counted(self.events, 'such event')}, {self.judged:,} had been checked, and "
            f"{self.right:,} of those proved right. So between {self.low:.0%} and {self.high:.0%} "
            "of them all are likely to be right."
        )


@dataclass(frozen=True, slots=True)
class Acceptance:
    """A `score` of 0 accepts every event that reaches the label's threshold."""

    label: str
    score: float
    by_default: bool
    evidence: list[Evidence]

    @property
    def evidence_in_words(self) -> str:
        if len(self.evidence) > 1:
            return " ".join(f"Model {each.model}: {each}" for each in self.evidence)
        return str(self.evidence[0]) if self.evidence else "Nobody has checked any of these events."


def accept(store: Store, label: str, score: float | None) -> None:
    """Let the word of the models in use count unchecked from a score. None withdraws that."""
    known = [*labels_searched_for(store), SET_ASIDE_LABEL]
    withdrawable = list(accepted_scores(store)) if score is None else []
    if (spelling := known_spelling(label, known + withdrawable)) is None:
        raise UserError(f"No model here gives the label {label!r}. They give: {', '.join(known)}.")
    if not 0 <= (score or 0) <= 1:
        raise UserError(f"{score} is no score. Scores run from 0 to 1.")
    accepted = None if score is None else Accepted(score, models_that_give(store, spelling))
    save_accepted_score(store, spelling, accepted)


def accept_as_typed(store: Store, typed: Iterable[str]) -> None:
    """Apply each acceptance as the user types it: `label=score`, or `label=never`."""
    for text in typed:
        label, _, score = text.rpartition("=")
        if score.strip().casefold() == _NEVER:
            accept(store, label, None)
        else:
            accept(store, *split_label_and_score(text))


def reset_acceptances(store: Store) -> None:
    """Go back to accepting only bats and insects."""
    now = accepted_scores(store)
    for label in {**now, **ACCEPTED_BY_DEFAULT}:
        if now.get(label) != ACCEPTED_BY_DEFAULT.get(label):
            save_accepted_score(store, label, ACCEPTED_BY_DEFAULT.get(label))


def acceptances(store: Store, tallies: Iterable[ScoreTally] | None = None) -> list[Acceptance]:
    """List the acceptances of the labels that the current models give, with their evidence."""
    known = [*labels_searched_for(store), SET_ASIDE_LABEL]
    accepted = {
        spelling: each
        for label, each in accepted_scores(store).items()
        if (spelling := known_spelling(label, known))
        and any(map(each.covers, models_that_give(store, label)))
    }
    evidence = _evidence(store, {label: each.score for label, each in accepted.items()}, tallies)
    return [
        Acceptance(
            label=label,
            score=each.score,
            by_default=ACCEPTED_BY_DEFAULT.get(label) == each,
            evidence=[said for said in evidence[label] if each.covers(said.model)],
        )
        for label, each in accepted.items()
    ]


def acceptable_scores(store: Store) -> dict[str, float | None]:
    """Return each label that can be accepted, with its accepted score or None."""
    accepted = {each.label: each.score for each in acceptances(store, tallies=())}
    labels = [*labels_searched_for(store), SET_ASIDE_LABEL]
    return {label: accepted.get(label) for label in labels if models_that_give(store, label)}


def evidence_for(store: Store, label: str, score: float) -> list[Evidence]:
    """Return what verdicts say of a score, whether or not it is accepted."""
    return _evidence(store, {label: score})[label]


def describe_acceptances(store: Store) -> list[str]:
    lines = [
        f"  {each.label}, {f'from {each.score:g}' if each.score else 'at any score'}. "
        f"{each.evidence_in_words}"
        for each in acceptances(store)
    ]
    if not lines:
        return ["No event counts until a person has verified it."]
    return ["These count unchecked. Any other event counts once a person has verified it:", *lines]


def _evidence(
    store: Store, scores: Mapping[str, float], tallies: Iterable[ScoreTally] | None = None
) -> dict[str, list[Evidence]]:
    precisions = precisions_from(store, scores, tallies)
    return {
        label: [
            Evidence(model, at.events, at.judged, at.right, at.estimate, at.low, at.high)
            for (model, spelling), at in precisions.items()
            if label_key(spelling) == label_key(label)
        ]
        for label in scores
    }
