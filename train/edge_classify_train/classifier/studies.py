"""The four studies of MacIsaac et al. (2024), on any library."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from statistics import mean

import numpy as np

from edge_classify.errors import UserError
from edge_classify_train.classifier.bench import BEST, Bench, ByClass
from edge_classify_train.classifier.preparing import stock_for
from edge_classify_train.classifier.recipe import Recipe, Studies
from edge_classify_train.console import console, show_left_out
from edge_classify_train.examples.example import Example
from edge_classify_train.examples.stock import Stock
from edge_classify_train.experiments.study import Condition, Run, Study
from edge_classify_train.fitting.job import Job

_BASELINE, _GOLD = "baseline", "gold standard"
_ACCURACY = "balanced_accuracy"


def studies(job: Job, recipe: Recipe) -> list[Study]:
    """The first three use the classes that reach the largest size, and the fourth uses all."""
    stock = stock_for(job, recipe)
    show_left_out(stock.left_out)
    whole = _bench(stock, recipe, job.seed)
    plan = _within_reach(recipe.studies, whole.train)
    gold, base = max(plan.sizes), plan.baseline_size
    rich = _only(whole, [label for label, own in whole.train.items() if len(own) >= gold])
    for label, own in whole.train.items():
        console.print(
            f"{label or stock.negative_label}: {len(own)} windows to train on, "
            f"{len(whole.test[label])} to test{'' if label in rich.train else ' (balance only)'}"
        )
    settings = recipe.model_dump_json(exclude={"studies": {"repeats", "depths", "protocols"}})
    study = partial(
        Study,
        measure=rich.measure,
        fingerprint=f"{stock.fingerprint} {settings} {job.seed} {list(rich.train)}",
        repeats=plan.repeats,
        metric=_ACCURACY,
        x="originals",
        series=("network", "data"),
        captions=("data",),
    )

    def on_each_network(*rows: tuple[str, int, int, str]) -> list[Condition]:
        return [_condition(network, *row) for network in plan.networks for row in rows]

    originals = [("originals only", size, 0, "none") for size in plan.sizes]
    filled = [("with augmented copies", size, gold, BEST) for size in plan.sizes if size < gold]
    protocols = [(protocol, base, gold, protocol) for protocol in plan.protocols]
    balanced = [("balanced", size, size, BEST) for size in plan.balanced_sizes]
    unbalanced = "unbalanced", max(map(len, whole.train.values())), 0, "none"
    return [
        study(
            name="depth",
            title="Network depth against sample size",
            conditions=[_condition(network, *row) for network in plan.depths for row in originals],
            series=("network",),
        ),
        study(
            name="protocols",
            title="Augmentation protocols",
            conditions=on_each_network(
                (_BASELINE, base, 0, "none"), (_GOLD, gold, 0, "none"), *protocols
            ),
            metric="relative_change",
            x="data",
            series=("network",),
            derive=with_relative_change,
        ),
        study(
            name="augmented",
            title="Augmented against original samples",
            conditions=on_each_network(*originals, *filled),
        ),
        study(
            name="balance",
            title="Balanced against unbalanced classes",
            conditions=on_each_network(*balanced, unbalanced),
            measure=whole.measure,
            fingerprint=f"{stock.fingerprint} {settings} {job.seed} {list(whole.train)}",
            metric="macro_f1",
        ),
    ]


def with_relative_change(runs: list[Run]) -> list[Run]:
    """The paper's equation 1. It means nothing unless the gold standard beats the baseline."""
    accuracies = defaultdict(list)
    for run in runs:
        accuracies[run.condition["network"], run.condition["data"]].append(run.figures[_ACCURACY])

    def relative_change(run: Run) -> float:
        low, high = (mean(accuracies[run.condition["network"], key]) for key in (_BASELINE, _GOLD))
        return (run.figures[_ACCURACY] - low) / (high - low) if high > low else math.nan

    return [
        replace(run, figures=run.figures | {"relative_change": relative_change(run)})
        for run in runs
    ]


def _condition(network: str, data: str, originals: int, filled_to: int, protocol: str) -> Condition:
    return {
        "network": network,
        "data": data,
        "originals": originals,
        "filled_to": filled_to,
        "protocol": protocol,
    }


def _bench(stock: Stock, recipe: Recipe, seed: int) -> Bench:
    most = recipe.studies.held_out_size
    train = _by_class(stock.train, None, seed)
    validation, test = (_by_class(part, most, seed) for part in (stock.validation, stock.test))
    tested = [label for label in train if label in test]
    if untested := [label or str(stock.negative_label) for label in train if label not in test]:
        console.print(f"Left out, with no group to spare for a test: {', '.join(untested)}.")
    if len(tested) < 2:
        raise UserError(
            "Studies need two classes that can each spare a group for testing. "
            "Add recordings of other animals or sites."
        )
    return _only(Bench(recipe, stock.front_end, train, validation, test), tested)


def _by_class(examples: Sequence[Example], most: int | None, seed: int) -> ByClass:
    by_class = defaultdict(list)
    for index in np.random.default_rng(seed).permutation(len(examples)):
        if (example := examples[index]).label:
            by_class[None if example.is_negative else example.label].append(example)
    return {label: by_class[label][:most] for label in sorted(by_class, key=str)}


def _only(bench: Bench, labels: list[str | None]) -> Bench:
    parts = bench.train, bench.validation, bench.test
    train, validation, test = ({label: part.get(label, []) for label in labels} for part in parts)
    return replace(bench, train=train, validation=validation, test=test)


def _within_reach(plan: Studies, train: ByClass) -> Studies:
    """The sizes, shrunk in proportion if fewer than half the classes reach the largest."""
    counts = sorted(map(len, train.values()), reverse=True)
    reach = counts[max(1, (len(counts) - 1) // 2)]
    if reach >= max(plan.sizes):
        return plan
    console.print(f"The library is small, so sizes are scaled down to at most {reach} windows.")

    def shrunk(*sizes: int) -> tuple[int, ...]:
        return tuple(sorted({max(1, round(size * reach / max(plan.sizes))) for size in sizes}))

    return plan.model_copy(
        update={
            "sizes": shrunk(*plan.sizes),
            "baseline_size": shrunk(plan.baseline_size)[0],
            "balanced_sizes": shrunk(*plan.balanced_sizes),
        }
    )
