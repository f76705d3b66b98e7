"""The one HTML file that a fit or a test leaves."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge_classify.detect.model import Model
from edge_classify.report.pages import render
from edge_classify_train.dataset.census import Census
from edge_classify_train.evaluation.evaluate import Evaluation
from edge_classify_train.evaluation.figures import as_data_url, draw_moment, learning_curves
from edge_classify_train.evaluation.metrics import PER_CLASS
from edge_classify_train.evaluation.terminal import NAMES

if TYPE_CHECKING:  # Testing a model needs no Keras.
    from edge_classify_quantize.quantize import Quantized

_MISTAKES = 12


def write_report(
    path: Path,
    model: Model,
    evaluation: Evaluation,
    *,
    census: Census | None = None,
    curves: tuple[dict[str, list[float]], int] | None = None,
    quantized: "Quantized | None" = None,
    false_alarms: dict[str, tuple[int, list[float]]] | None = None,
    threshold_summary: Sequence[str] = (),
) -> None:
    """`curves` are the learning curves, and the epoch that was kept."""
    front_end = model.info.front_end
    mistakes = [
        (each, as_data_url(draw_moment(each.trial.entry, each.peak_s, front_end), "jpeg"))
        for each in evaluation.worst_mistakes(_MISTAKES)
    ]
    page = render(
        "training.html",
        package=__package__,
        model=model,
        evaluation=evaluation,
        metrics=evaluation.metrics,
        mistakes=mistakes,
        census=census,
        curves=curves and as_data_url(learning_curves(*curves)),
        false_alarms=false_alarms,
        quantized=quantized,
        threshold_summary=threshold_summary,
        left_out=[*(census.left_out if census else []), *evaluation.left_out],
        names=NAMES,
        per_class=PER_CLASS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
