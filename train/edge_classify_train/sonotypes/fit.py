"""From a few examples to an int8 model file and its report."""

from collections.abc import Sequence
from importlib.metadata import version

import numpy as np

from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.detect.model_file import ModelInfo
from edge_classify.detect.network import Network
from edge_classify.errors import UserError
from edge_classify.store.labels import is_negative
from edge_classify_quantize.convert import to_int8
from edge_classify_quantize.quantize import Quantized, quantize
from edge_classify_train.console import console
from edge_classify_train.data.library import Entry
from edge_classify_train.data.split import Split, split_entries
from edge_classify_train.evaluation.evaluate import NEGATIVE_CLASS
from edge_classify_train.examples.census import census_of
from edge_classify_train.fitting.job import Job
from edge_classify_train.metrics.classification import measure
from edge_classify_train.report.finishing import finish
from edge_classify_train.sonotypes.backbones import build_backbone
from edge_classify_train.sonotypes.embedding import CALIBRATION_VIEWS, Embedder
from edge_classify_train.sonotypes.examples import Example, fingerprint, read_examples, sources_in
from edge_classify_train.sonotypes.learning import Classifier, learn, rehearse
from edge_classify_train.sonotypes.lessons import Lesson
from edge_classify_train.sonotypes.recipe import Recipe
from edge_classify_train.sonotypes.tailoring import tailor

THRESHOLD = 0.5
"""The label is then likelier than all other classes and the background together."""

_CHECKED_IN_CLASS = 8


def fit(job: Job, recipe: Recipe) -> None:
    library = job.library
    split = split_entries(library.entries, library.held_out, recipe.split, job.seed)
    sources = sources_in([*split.train, *split.validation], recipe.max_examples, job.seed)
    front_end = recipe.front_end or tailor(sources, library.source)
    examples, left_out = read_examples(sources, front_end)
    used = {each.source.entry for each in examples}

    def among_used(entries: Sequence[Entry]) -> tuple[Entry, ...]:
        return tuple(entry for entry in entries if entry in used)

    split = Split(among_used(split.train), among_used(split.validation), split.test)
    census = census_of(split, [*library.left_out, *left_out])
    census.show()
    if all(is_negative(each.label) for each in examples):
        raise UserError(f"{library.source} has no usable example of any sound to detect.")
    _describe(front_end, examples, recipe)

    lesson = Lesson.of(examples, front_end, recipe)
    calibration = _calibration(lesson, job.seed)
    embedder = _embedder(recipe, front_end, calibration)
    rehearsal = _rehearsal(examples, split, front_end, embedder, recipe, job.seed)
    checkpoint = job.checkpoint(fingerprint(examples), recipe)
    console.print(f"Learning from all {len(examples)} examples.")
    classifier = learn(
        lesson, recipe, job.seed, embedder=embedder, rehearsal=rehearsal, checkpoint=checkpoint
    )
    console.print("Quantizing.")
    quantized = _quantize(classifier, calibration, examples, job, recipe)
    history = rehearsal.history if rehearsal and not recipe.tuning else classifier.history
    finish(job, split.test, census, history, quantized)


def _describe(front_end: FrontEnd, examples: Sequence[Example], recipe: Recipe) -> None:
    console.print(
        f"The model hears {front_end.low_hz / 1000:g} to {front_end.high_hz / 1000:g} kHz in "
        f"windows of {front_end.window_s:.2g} s, and needs recordings made at "
        f"{front_end.min_sample_rate / 1000:g} kHz or more. It learns from at most "
        f"{recipe.max_examples} examples a class."
    )
    if front_end.view == "boxes" and (calls := [each for each in examples if each.source.call]):
        console.print(
            f"It names each sound that its box finder finds, which is "
            f"{sum(each.found for each in calls)} of your {len(calls)} calls."
        )


def _calibration(lesson: Lesson, seed: int) -> list[Picture]:
    """Every class is seen, as a range that is too narrow would cut off its scores."""
    rng = np.random.default_rng(seed)
    views = [lesson.plain(own[0].sounds[0]) for own in lesson.by_class]
    return views + [lesson.draw(rng)[1] for _ in range(CALIBRATION_VIEWS - len(views))]


def _embedder(recipe: Recipe, front_end: FrontEnd, calibration: list[Picture]) -> Embedder | None:
    """A backbone that stays frozen is quantized first, so that the head learns from what it will
    be given in use. Otherwise ResNet50 loses several points to int8."""
    if not recipe.transfer:
        return None
    console.print(f"Loading {recipe.backbone}.")
    backbone = build_backbone(recipe.backbone, front_end.shape, weights=recipe.weights)
    return Embedder(backbone, None if recipe.tuning else Network(to_int8(backbone, calibration)))


def _rehearsal(
    examples: Sequence[Example],
    split: Split,
    front_end: FrontEnd,
    embedder: Embedder | None,
    recipe: Recipe,
    seed: int,
) -> Classifier | None:
    """A first fit without the validation groups, to find when to stop and what to expect."""
    held = set(split.validation)
    training = [each for each in examples if each.source.entry not in held]
    taught = {each.label for each in training}
    validation = [each for each in examples if each.source.entry in held and each.label in taught]
    if not (validation and embedder):
        return None
    console.print(f"Rehearsing without the {len(validation)} validation examples.")
    rehearsal = rehearse(Lesson.of(training, front_end, recipe), validation, embedder, recipe, seed)
    labels = rehearsal.lesson.labels
    if len(labels) > 1 and (targets := [each for each in validation if each.label in labels]):
        scores = rehearsal.best_scores(targets)
        truth = [labels.index(each.label) for each in targets]
        groups = [each.group for each in targets]
        figures = measure(labels, truth, scores.argmax(axis=1), scores, groups).overall
        console.print(
            f"Balanced accuracy on them: {figures['balanced_accuracy']}. "
            "This is a guide and not a test, as they also decide when to stop."
        )
    return rehearsal


def _quantize(
    classifier: Classifier,
    calibration: list[Picture],
    examples: Sequence[Example],
    job: Job,
    recipe: Recipe,
) -> Quantized:
    lesson, rng = classifier.lesson, np.random.default_rng([job.seed, 1])
    files = {"weights", "teacher_weights"}
    info = ModelInfo(
        name=job.out.stem,
        labels=lesson.labels,
        thresholds=dict.fromkeys(lesson.labels, THRESHOLD),
        front_end=lesson.front_end,
        provenance={
            "made_by": f"edge-train {version('edge-classify')}",
            "seed": job.seed,
            "recipe": recipe.model_dump(mode="json", exclude={"studies", *files}),
            "data_sha256": fingerprint(examples),
            "training_recordings": len({each.source.entry.path for each in examples}),
            NEGATIVE_CLASS: next(
                (each.label for each in examples if is_negative(each.label)), None
            ),
        },
    )
    # No example is left that the network has not seen, so int8 is checked on fresh views.
    checked = np.repeat(np.arange(len(lesson.classes)), _CHECKED_IN_CLASS)
    views = (lesson.draw_from(index, rng) for index in checked.tolist())
    truth = checked[:, None] == np.arange(len(lesson.labels))
    return quantize(classifier.network(), info, calibration, views, truth)
