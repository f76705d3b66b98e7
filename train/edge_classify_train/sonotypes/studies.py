"""The studies of Sun et al. (2022), and one on how best to start the slim network."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import product

from edge_classify.errors import UserError
from edge_classify.store.labels import is_negative
from edge_classify_train.console import console, show_left_out
from edge_classify_train.experiments.study import Condition, Study
from edge_classify_train.fitting.job import Job
from edge_classify_train.sonotypes.bench import FEWEST, Bench
from edge_classify_train.sonotypes.examples import Example, fingerprint, read_examples, sources_in
from edge_classify_train.sonotypes.factors import Recalls, describe_classes, with_significance
from edge_classify_train.sonotypes.recipe import Recipe
from edge_classify_train.sonotypes.tailoring import tailor

_TRAINING_SHARE = 0.7
_STARTS = ("scratch", "distilled", "frozen", "fine-tuned")


def studies(job: Job, recipe: Recipe) -> list[Study]:
    library, plan = job.library, recipe.studies
    sources = sources_in(library.entries, recipe.max_examples, job.seed)
    sources = [source for source in sources if not is_negative(source.label)]
    front_end = recipe.front_end or tailor(sources, library.source)
    examples, left_out = read_examples(sources, front_end)
    show_left_out([*library.left_out, *left_out])
    bench = Bench(recipe, front_end, _testable(examples))
    classes = len(bench.labels)
    reach = _TRAINING_SHARE * min(Counter(each.label for each in bench.examples).values())
    sizes = [size for size in plan.sizes if size <= reach] or [FEWEST]
    usual = min(plan.examples, max(FEWEST, int(reach)))

    def condition(**differences: str | int | bool) -> Condition:
        settings = {"classes": classes, "examples": usual, "balanced": True, "augmented": True}
        merged = {"backbone": recipe.backbone, "start": "frozen"} | settings | differences
        words = [merged["start"], "augmented" if merged["augmented"] else "not augmented"]
        return {
            "run": ", ".join(map(str, words)) + ("" if merged["balanced"] else ", imbalanced")
        } | merged

    settings = recipe.model_dump_json(exclude={"studies": {"repeats", "class_counts", "sizes"}})
    study = partial(
        Study,
        measure=bench.measure,
        fingerprint=f"{fingerprint(bench.examples)} {settings}",
        repeats=plan.repeats,
        metric="balanced_accuracy",
        series=("run",),
        captions=("run",),
    )
    counts = [count for count in plan.class_counts if count <= classes] or [classes]
    starts = (plan.scratch_backbone, "scratch"), (recipe.backbone, "frozen")
    return [
        study(
            name="size",
            title="Sample size, balanced and imbalanced",
            conditions=[
                condition(examples=size, balanced=balanced, augmented=augmented)
                for balanced, augmented, size in product((True, False), (True, False), sizes)
                if balanced or size > FEWEST
            ],
            x="examples",
        ),
        study(
            name="factors",
            title="Accuracy by taxonomic group and call",
            conditions=describe_classes(bench, plan.taxon_column),
            measure=Recalls(bench, condition()),
            metric="recall",
            x="class",
            series=("taxon",),
            derive=with_significance,
        ),
        study(
            name="transfer",
            title="Augmentation and transfer learning, on and off",
            conditions=[
                condition(backbone=backbone, start=start, classes=count, augmented=augmented)
                for (backbone, start), augmented, count in product(starts, (False, True), counts)
            ],
            x="classes",
        ),
        study(
            name="start",
            title="Ways to start the slim network",
            conditions=[condition(backbone="slim", start=start) for start in _STARTS],
            x="start",
            series=(),
        ),
    ]


def _testable(examples: Sequence[Example]) -> list[Example]:
    """The classes that can be learned from one group and tested on another."""
    groups = defaultdict(list)
    for example in examples:
        groups[example.label].append(example.group)
    kept = {label for label, own in groups.items() if len(set(own)) > 1 and len(own) > FEWEST}
    if small := sorted(groups.keys() - kept):
        console.print(f"Left out, with no group to spare for a test: {', '.join(small)}.")
    if len(kept) < 2:
        raise UserError(
            f"Studies need two classes that each have over {FEWEST} examples in several groups. "
            "Add recordings of other animals or sites."
        )
    return [example for example in examples if example.label in kept]
