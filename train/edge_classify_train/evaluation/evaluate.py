"""Testing a model: its prediction for each trial, and the metrics of those predictions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.names import NOISE, Groups, is_negative, label_key
from edge_classify.recorders.discovery import Found
from edge_classify.recorders.identity import identify
from edge_classify.species.examples import short_id
from edge_classify.wording import counted
from edge_classify_train.console import console, show_left_out, with_progress
from edge_classify_train.data.audio import skipping_bad_audio
from edge_classify_train.data.library import Entry, LeftOut, Library
from edge_classify_train.data.split import unseen_of
from edge_classify_train.evaluation.metrics import Metrics, measure
from edge_classify_train.evaluation.trials import Trial, run_trials

NEGATIVE_CLASS = "negative_class"
"""The key, in a model's provenance, of the name of the negative class that it was taught."""
LEARNED_FROM = "learned_from"
"""The key of the `recording_id` of each recording that shaped its weights or its thresholds."""


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: Trial
    truth: int
    predicted: int
    scores: NDArray[np.float32]
    """By class. The negative class scores 1 minus the best label's score."""
    peak_s: float
    """The moment in the recording that decided it."""
    is_silent: bool
    """No label passed its threshold."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    classes: list[str]
    outcomes: list[Outcome]
    metrics: Metrics | None
    """None if nothing could be tested."""
    left_out: list[LeftOut]
    learned_from: int = 0
    """How many of the tested recordings the model is known to have learned from."""

    @property
    def below_threshold(self) -> int:
        return self._unreported().total()

    @property
    def cautions(self) -> list[str]:
        trials = Counter(each.truth for each in self.outcomes)
        classes = ", ".join(
            f"{self.classes[index]} {count} of {trials[index]}"
            for index, count in sorted(self._unreported().items())
        )
        caution = (
            "Recall counts trials in which the right label scored highest but stayed under its "
            f"threshold. edge-classify would miss these: {classes}."
        )
        recordings = counted(len({each.trial.entry.path for each in self.outcomes}), "recording")
        flatters = (
            f"The model learned from {self.learned_from:,} of the {recordings} in this test, so "
            "these figures flatter it. Do not quote them. Test it on other recordings."
        )
        return [flatters] * bool(self.learned_from) + [caution] * bool(classes)

    def _unreported(self) -> Counter[int]:
        """By class, the trials that count as right although the detector would report nothing."""
        return Counter(
            each.truth
            for each in self.outcomes
            if each.is_silent and each.predicted == each.truth and not is_negative(each.trial.label)
        )

    def as_json(self) -> dict[str, Any]:
        left_out = [{"file": str(each.path), "reason": each.reason} for each in self.left_out]
        return (self.metrics.as_json() if self.metrics else {}) | {
            "below_threshold": self.below_threshold,
            "learned_from": self.learned_from,
            "left_out": left_out,
        }

    def worst_mistakes(self, count: int) -> list[Outcome]:
        wrong = [each for each in self.outcomes if each.predicted != each.truth]
        return sorted(
            wrong, key=lambda each: each.scores[each.truth] - each.scores[each.predicted]
        )[:count]


def evaluate(model: Model, entries: Sequence[Entry]) -> Evaluation:
    """A trial's prediction is the best of the labels that pass their thresholds. If none does, it
    is the negative class if the model or the data has one, and else the best label."""
    labels = [label for label in model.info.thresholds if not is_negative(label)]
    negative = _negative_class(model, entries)
    classes = [*labels, negative] if negative else labels
    if model.namer:
        classes = [*model.info.event_labels, negative or NOISE]
    index_of = {label_key(name): index for index, name in enumerate(classes)}
    columns = [model.info.labels.index(label) for label in labels]
    thresholds = np.array([model.info.thresholds[label] for label in labels])
    outcomes, left_out = [], list[LeftOut]()
    for entry in with_progress("Testing", entries):
        with skipping_bad_audio(entry.path, left_out):
            is_known = any(label_key(label) in index_of for label in entry.labels)
            trials = run_trials(model, entry) if is_known else []
            asked = {trial.label for trial in trials} if is_known else entry.labels
            for label in sorted(each for each in asked if label_key(each) not in index_of):
                reason = f"The model has no label '{label}'. Name it noise to test for alarms."
                left_out.append(LeftOut(entry.path, reason, partly=is_known))
            if is_known and not entry.is_one_trial and len(trials) < len(entry.calls):
                reason = f"{len(entry.calls) - len(trials)} of its calls lie past its end."
                left_out.append(LeftOut(entry.path, reason, partly=bool(trials)))
            outcomes += [
                _named_outcome(trial, index_of, model)
                if model.namer
                else _outcome(trial, index_of, columns, thresholds)
                for trial in trials
                if label_key(trial.label) in index_of
            ]
    met, tested = _recordings_learned_from(model), {each.trial.entry.path for each in outcomes}
    learned_from = sum(recording_id(path) in met for path in tested) if met else 0
    return Evaluation(classes, outcomes, metrics_of(classes, outcomes), left_out, learned_from)


def recording_id(path: Path) -> str:
    """Return the hash by which a model knows a recording. It reveals no path, site or date."""
    return short_id(identify(Found.named(path)).fingerprint)


def _recordings_learned_from(model: Model) -> set[str]:
    """Return the ids that `fit` and `learn` left in the model."""
    fitted, learned = model.info.provenance.get(LEARNED_FROM), model.info.learned
    groups = learned.groups.values() if learned else ()
    examples = {each.recording for group in groups for each in group.every_example()}
    return examples | set(map(str, fitted if isinstance(fitted, list) else ()))


def evaluate_library(model: Model, library: Library) -> tuple[Evaluation, Metrics]:
    """Test on the recordings that are marked for it, or else on all, and say what was left out."""
    unseen, seen = unseen_of(library.entries, library.held_out)
    if library.held_out and library.entries:
        console.print(f"Testing on {len(unseen)} recordings marked 'evaluate'.")
    evaluation = evaluate(model, unseen if library.held_out else library.entries)
    evaluation = replace(evaluation, left_out=[*library.left_out, *seen, *evaluation.left_out])
    show_left_out(evaluation.left_out)
    if not (library.held_out or evaluation.learned_from):
        console.print("These figures hold only if the model was not trained on these recordings.")
    for caution in evaluation.cautions:
        console.print(caution)
    if evaluation.metrics is None:
        raise UserError(
            f"{library.source} has nothing to test {model.id} on. It needs readable recordings "
            f"with the model's labels: {', '.join(evaluation.classes)}."
        )
    return evaluation, evaluation.metrics


def _negative_class(model: Model, entries: Sequence[Entry]) -> str | None:
    named = [label for entry in entries for label in entry.labels if is_negative(label)]
    if taught := model.info.provenance.get(NEGATIVE_CLASS):
        named.append(str(taught))
    # Without a negative class, a model's only label would win every trial.
    if len(model.info.thresholds) == 1 or any(map(is_negative, model.info.labels)):
        named.append(NOISE)
    return named[0] if named else None


def _outcome(
    trial: Trial, index_of: dict[str, int], columns: list[int], thresholds: NDArray[np.float64]
) -> Outcome:
    scores = trial.scores[columns]
    # Naming another animal that is truly there is neither right nor wrong.
    for label in trial.also_there:
        if (index := index_of.get(label_key(label), len(columns))) < len(columns):
            scores[index] = 0
    passes = scores >= thresholds
    predicted = best = int((scores + passes).argmax())
    is_silent = not passes.any()
    if len(index_of) > len(columns):
        predicted = len(columns) if is_silent else best
        scores = np.append(scores, 1 - scores.max())
    truth = index_of[label_key(trial.label)]
    shown = truth if predicted == len(columns) and truth < len(columns) else best
    return Outcome(trial, truth, predicted, scores, float(trial.peaks_s[columns[shown]]), is_silent)


def _named_outcome(trial: Trial, index_of: dict[str, int], model: Model) -> Outcome:
    """Predict the label that lasts longest among a learned model's events in the trial.

    A narrower name than the trial's is right. Events of other groups count only if it has none.
    """
    assert model.namer
    groups, truth = Groups(model.info.species_groups), index_of[label_key(trial.label)]
    also_there = set(map(label_key, trial.also_there))
    events = [each for each in trial.events if label_key(each.label) not in also_there]
    events = [each for each in events if groups.of(each.label) == groups.of(trial.label)] or events
    scores, seconds = np.zeros((2, len(index_of)), np.float32)
    for event in events:
        assert event.features
        is_right = groups.includes(trial.label, event.label)
        seconds[truth if is_right else index_of[label_key(event.label)]] += event.duration_s
        names = model.namer.likely_names(event.detected_as, event.features)
        for name, score in [(event.detected_as, event.score), *names]:
            at = index_of[label_key(name)]
            scores[at] = max(scores[at], event.score if score is None else score)
    scores[-1] = 1 - scores.max()
    predicted = int(seconds.argmax()) if events else len(index_of) - 1
    best = max(events, key=lambda each: each.score, default=None)
    peak_s = best.offset_s + best.duration_s / 2 if best else trial.peaks_s[trial.scores.argmax()]
    return Outcome(trial, truth, predicted, scores, float(peak_s), is_silent=not events)


def metrics_of(classes: list[str], outcomes: list[Outcome]) -> Metrics | None:
    if not outcomes:
        return None
    return measure(
        classes,
        [each.truth for each in outcomes],
        [each.predicted for each in outcomes],
        [each.scores for each in outcomes],
        [each.trial.entry.group for each in outcomes],
    )
