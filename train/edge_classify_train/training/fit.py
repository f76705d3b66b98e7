"""From a library to an int8 model file and its report, whatever the recipe."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median

import keras

from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.model import Model
from edge_classify_quantize.quantize import Quantized
from edge_classify_train.console import console
from edge_classify_train.data.library import Library
from edge_classify_train.data.split import examples_in
from edge_classify_train.dataset.census import Census, census_of
from edge_classify_train.dataset.dataset import Dataset
from edge_classify_train.dataset.front_ends import choose_front_end
from edge_classify_train.dataset.sampler import Sampler
from edge_classify_train.evaluation.evaluate import evaluate
from edge_classify_train.evaluation.false_alarms import synthetic_false_alarms
from edge_classify_train.evaluation.report import write_report
from edge_classify_train.evaluation.terminal import metrics_table
from edge_classify_train.training.export import export
from edge_classify_train.training.inputs import (
    dataset_for,
    lookalikes_for,
    sampler_of,
    synthetic_for,
)
from edge_classify_train.training.job import Job
from edge_classify_train.training.loop import History
from edge_classify_train.training.recipe import Recipe, load_recipe
from edge_classify_train.training.screens import suits_a_screen, with_screen
from edge_classify_train.training.second_looks import with_second_look
from edge_classify_train.training.transfer import fit_on_backbone
from edge_classify_train.training.validation import FixedSamples
from edge_classify_train.training.whole_network import fit_whole_network

_FEW_EXAMPLES = 100  # As many of a class as a backbone learns from by default.


def _has_few_audible_examples(library: Library) -> bool:
    counts = [sum(examples_in(each)[label] for each in library.entries) for label in library.labels]
    is_few = bool(counts) and median(counts) <= _FEW_EXAMPLES
    return is_few and choose_front_end(library) != FrontEnd()


def suitable_recipe(library: Library, name_or_path: str | None) -> Recipe:
    """A backbone suits a small library of audible sound, unless the recipe asks for another way."""
    if not _has_few_audible_examples(library):
        return load_recipe(name_or_path or "default", "classifier")
    recipe = load_recipe(name_or_path or "few-examples", "few-examples")
    if not recipe.backbone:
        console.print(
            "This recipe trains a whole network. On so few examples of audible sound, that is "
            "likely to raise many false alarms: 'method: few-examples' suits them better."
        )
    elif recipe.backbone == "slim":
        console.print("Examples are few, so the recipe is based on 'few-examples'.")
    return recipe


def fit(job: Job, recipe: Recipe) -> None:
    with job.using_work_folder():
        dataset = dataset_for(job, recipe)
        census = census_of(dataset.split, dataset.left_out, needs_validation=not recipe.backbone)
        census.show()
        synthetic = synthetic_for(job, recipe, dataset) + lookalikes_for(job, recipe, dataset)
        unseen = synthetic_for(job, recipe, dataset, validation=True)
        if quiet_on := {each.group for each in synthetic} - set(recipe.synthetic.shares):
            console.print(f"It learns to ignore synthetic sound: {', '.join(sorted(quiet_on))}.")
        if recipe.backbone:  # Examples are few, so in the end it learns from them all.
            training = sampler_of([*dataset.train, *dataset.validation], synthetic, recipe, dataset)
            validation = sampler_of([], unseen, recipe, dataset)
            fitted = fit_on_backbone(job, recipe, dataset, training)
            network, history, threshold, parent, threshold_summary = fitted
        else:
            training = sampler_of(dataset.train, synthetic, recipe, dataset)
            validation = sampler_of(dataset.validation, unseen, recipe, dataset)
            can_validate = any(example.target for example in dataset.validation)
            samples = FixedSamples.of(validation, job.seed) if can_validate else None
            network, history = fit_whole_network(job, recipe, dataset, training, samples)
            threshold, parent, threshold_summary = None, None, []
            console.print("Choosing thresholds.")
        quantized = export(network, job, recipe, dataset, training, validation, threshold, parent)
        quantized = with_second_look(quantized, job, recipe, dataset, training)
        quantized = _with_screen(quantized, network, job, recipe, dataset)
        finish(job, dataset, census, history, quantized, validation, threshold_summary)


def _with_screen(
    quantized: Quantized, network: keras.Model, job: Job, recipe: Recipe, dataset: Dataset
) -> Quantized:
    """Add a screen, if the recipe wants one and the model is of the bundled one's kind."""
    if not (recipe.screen and suits_a_screen(Model.from_bytes(quantized.content))):
        return quantized
    folder = job.checkpoint(dataset.fingerprint, recipe).with_suffix(".pictures")
    entries = dataset.split.train
    content = with_screen(quantized.content, network, entries, recipe, folder, job.seed)
    return replace(quantized, content=content, info=Model.from_bytes(content).info)


def finish(
    job: Job,
    dataset: Dataset,
    census: Census,
    history: History,
    quantized: Quantized,
    validation: Sampler,
    threshold_summary: Sequence[str],
) -> None:
    """Write the model, test it, and write its report."""
    console.print(quantized.table())
    quantized.save(job.out, allow_loss=job.allow_loss)
    model = Model.load(job.out)
    evaluation = evaluate(model, dataset.split.test)
    if evaluation.metrics:
        console.print(metrics_table(evaluation.metrics, "Test, on groups that training never saw"))
    else:
        console.print(
            "Nothing was left over to test on, so this model's accuracy is unknown: do not quote "
            "the figures above. Test it on other recordings with edge-train evaluate."
        )
    for caution in [*evaluation.cautions, *quantized.cautions]:
        console.print(caution)
    write_report(
        job.report_path,
        model,
        evaluation,
        census=census,
        curves=(history.curves, history.best_epoch) if history.epochs else None,
        quantized=quantized,
        false_alarms=synthetic_false_alarms(model, validation),
        threshold_summary=threshold_summary,
    )
    console.print(f"Wrote {job.out} and {job.report_path}")
    console.print(f"Use it with: edge-classify RECORDINGS --model {job.out}")
