"""Writing a study's runs as two tables and a chart."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from edge_classify_train.data.table_writing import save_table
from edge_classify_train.evaluation.intervals import Estimate, mean_of_repeats
from edge_classify_train.evaluation.terminal import NAMES
from edge_classify_train.studies.study import Condition, Run, Study

_Point = tuple[Condition, dict[str, Estimate]]


def write_summary(study: Study, runs: list[Run], folder: Path) -> list[Path]:
    keys = list(dict.fromkeys(key for run in runs for key in run.condition))
    names = list(dict.fromkeys(name for run in runs for name in run.figures))
    first = [run.condition for run in runs if run.repeat == 0]
    points = [(condition, _estimates(runs, condition, names)) for condition in first]
    repeats = len(runs) // len(first)
    means, each, figure = (folder / f"{study.name}{end}" for end in (".csv", "-runs.csv", ".png"))
    columns = [f"{name}{end}" for name in names for end in ("", "_low", "_high")]
    rows = [[*map(condition.get, keys), repeats, *_cells(own)] for condition, own in points]
    save_table(means, [*keys, "repeats", *columns], rows)
    rows = [
        [*map(run.condition.get, keys), run.repeat]
        + [_cell(run.figures.get(name, math.nan)) for name in names]
        for run in runs
    ]
    save_table(each, [*keys, "repeat", *names], rows)
    _draw(study, points, repeats).savefig(figure, dpi=110)
    return [means, each, figure]


def _estimates(runs: list[Run], condition: Condition, names: list[str]) -> dict[str, Estimate]:
    own = [run.figures for run in runs if run.condition == condition]
    means = {name: mean_of_repeats([each.get(name, math.nan) for each in own]) for name in names}
    return {name: _as_share(mean) if name in NAMES else mean for name, mean in means.items()}


def _as_share(estimate: Estimate) -> Estimate:
    """With few repeats, Student's interval may reach past 0 or 1."""
    return Estimate(estimate.value, *np.clip([estimate.low, estimate.high], 0, 1).tolist())


def _cell(value: float) -> float | None:
    return None if math.isnan(value) else round(value, 4)


def _cells(estimates: dict[str, Estimate]) -> list[float | None]:
    return [
        _cell(part) for each in estimates.values() for part in (each.value, each.low, each.high)
    ]


def _draw(study: Study, points: list[_Point], repeats: int) -> Figure:
    lines: dict[str, dict[str | float, Estimate]] = defaultdict(dict)
    for condition, estimates in points:
        name = ", ".join(str(condition[key]) for key in study.series)
        lines[name][condition[study.x]] = estimates[study.metric]
    places = list(dict.fromkeys(place for line in lines.values() for place in line))
    named = any(isinstance(place, str) for place in places)
    figure = Figure((7.5, max(4.2, 1.2 + 0.24 * len(places) * named)), layout="constrained")
    axes = figure.subplots()
    for index, (name, line) in enumerate(lines.items()):
        dodge = (index - (len(lines) - 1) / 2) / len(lines)
        values = [each.value for each in line.values()]
        errors = np.array([[x.value - x.low, x.high - x.value] for x in line.values()]).T
        style: dict[str, Any] = {"color": f"C{index}", "label": name}
        if named:
            rows = [places.index(place) + 0.5 * dodge for place in line]
            axes.errorbar(values, rows, xerr=errors, fmt="o", capsize=2, **style)
        elif len(line) == 1 and study.has_levels:
            [level] = line.values()
            axes.axhline(level.value, linestyle=":", **style)
            axes.axhspan(level.low, level.high, alpha=0.1, color=style["color"])
        else:
            x = np.array(list(line), float) + 0.03 * dodge * np.ptp(np.array(places, float))
            axes.errorbar(x, values, yerr=errors, fmt="o-", capsize=2, **style)
    if named:
        axes.set_yticks(range(len(places)), list(map(str, places)), parse_math=False)
        axes.set_ylim(len(places) - 0.5, -0.5)
    else:
        axes.set_xticks(places)
    metric = f"{study.metric.replace('_', ' ')} (mean of {repeats}, 95 % interval)"
    axes.set(xlabel=metric if named else study.x.replace("_", " "), ylabel="" if named else metric)
    axes.set_title(study.title)
    axes.grid(alpha=0.3)
    if len(lines) > 1:
        axes.legend(fontsize="small")
    return figure
