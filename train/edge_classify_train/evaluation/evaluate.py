"""From a model's scores to its predictions, and their figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_classify.audio.limits import BadAudio
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify_train.console import console, progress_bar, show_left_out
from edge_classify_train.data.library import NOISE, Entry, LeftOut, Library, is_negative, label_key
from edge_classify_train.evaluation.trials import Trial, run_trials
from edge_classify_train.metrics.classification import Metrics, measure

NEGATIVE_CLASS = "negative_class"
"""The key, in a model's provenance, of the name of the negative class that it was taught."""


@dataclass(frozen=True, slots=True)
class Outcome:
    trial: Trial
    truth: int
    predicted: int
    scores: NDArray[np.float32]
    """By class. The negative class scores what the best label leaves of 1."""
    peak_s: float
    """When the sound that decided it came."""


@dataclass(frozen=True, slots=True)
class Evaluation:
    classes: list[str]
    outcomes: list[Outcome]
    metrics: Metrics | None
    """None if nothing could be tested."""
    left_out: list[LeftOut]

    def as_json(self) -> dict[str, Any]:
        left_out = [{"file": str(each.path), "reason": each.reason} for each in self.left_out]
        return (self.metrics.as_json() if self.metrics else {}) | {"left_out": left_out}

    def worst_mistakes(self, count: int) -> list[Outcome]:
        wrong = [each for each in self.outcomes if each.predicted != each.truth]
        return sorted(
            wrong, key=lambda each: each.scores[each.truth] - each.scores[each.predicted]
        )[:count]


def evaluate(model: Model, entries: Sequence[Entry]) -> Evaluation:
    """A trial's prediction is its highest-scoring label, or the negative class if the model or
    the data has one and no label passes its threshold."""
    labels = [label for label in model.info.thresholds if not is_negative(label)]
    negative = _negative_class(model, entries)
    classes = [*labels, negative] if negative else labels
    index_of = {label_key(name): index for index, name in enumerate(classes)}
    columns = [model.info.labels.index(label) for label in labels]
    thresholds = np.array([model.info.thresholds[label] for label in labels])
    outcomes, left_out = [], []
    with progress_bar("Testing", len(entries)) as advance:
        for entry in entries:
            advance()
            known = any(label_key(label) in index_of for label in entry.labels)
            try:
                trials = run_trials(model, entry) if known else []
            except BadAudio as fault:
                left_out.append(LeftOut(entry.path, str(fault)))
                continue
            asked = {trial.label for trial in trials} if known else entry.labels
            for label in sorted(each for each in asked if label_key(each) not in index_of):
                left_out.append(LeftOut(entry.path, f"The model has no label '{label}'."))
            if known and entry.label not in entry.labels and len(trials) < len(entry.calls):
                left_out.append(LeftOut(entry.path, "Some of its calls lie past its end."))
            outcomes += [
                _outcome(trial, index_of, columns, thresholds)
                for trial in trials
                if label_key(trial.label) in index_of
            ]
    return Evaluation(classes, outcomes, metrics_of(classes, outcomes), left_out)


def evaluate_library(model: Model, library: Library) -> tuple[Evaluation, Metrics]:
    """Test on the recordings that are marked for it, or else on all, and say what was left out."""
    if library.held_out and library.entries:
        console.print(f"Testing on the {len(library.held_out)} recordings marked 'evaluate'.")
    evaluation = evaluate(model, library.held_out or library.entries)
    evaluation = replace(evaluation, left_out=[*library.left_out, *evaluation.left_out])
    show_left_out(evaluation.left_out)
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
    if any(is_negative(label) for label in model.info.labels):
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
    predicted = best = int(scores.argmax())
    if len(index_of) > len(columns):
        predicted = best if (scores >= thresholds).any() else len(columns)
        scores = np.append(scores, 1 - scores.max())
    truth = index_of[label_key(trial.label)]
    shown = truth if predicted == len(columns) and truth < len(columns) else best
    return Outcome(trial, truth, predicted, scores, float(trial.peaks_s[columns[shown]]))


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
