import csv
import pickle
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import f_oneway

from edge_classify.errors import UserError
from edge_classify_train.data.loading import load_library
from edge_classify_train.dataset.labelled_sounds import labelled_sounds
from edge_classify_train.studies import sun
from edge_classify_train.studies.factors import with_significance
from edge_classify_train.studies.runner import run_studies
from edge_classify_train.studies.study import Run
from edge_classify_train.studies.sun_run import draw
from edge_classify_train.training.inputs import dataset_for, sampler_of, synthetic_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import load_recipe
from edge_classify_train.training.training_views import TrainingViews
from edge_classify_train.training.transfer import Classifier, Embedders, learn
from tests.support import songs

RECIPE = """
method: sonotypes
backbone: slim
backgrounds: 8
synthetic: {species: 8}
background_weight: 0.5
dropout: 0.1
copies: 2
schedule: {epochs: 1}
front_end: {frame_s: 0.032, columns: 64, bands: 64, high_hz: 4000, level: peak, view: window,
            min_sample_rate: 8000}
studies:
  repeats: 1
  examples: 3
  tuning: {epochs: 1, steps_per_epoch: 150, batch_size: 8, cosine_decay: true}
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "small.yaml").write_text(RECIPE)
    return load_recipe(str(tmp_path / "small.yaml"))


@pytest.fixture
def job(tmp_path):
    return Job(
        load_library(songs.clips(tmp_path / "data", ["warble", "hoot"], 7)), tmp_path / "out"
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_draw_never_tests_on_a_group_that_it_learns_from(seed):
    examples = [SimpleNamespace(label="ab"[n % 2], group=f"site {n % 7}") for n in range(60)]
    training, test = draw(examples, {"a": 3, "b": 10}, np.random.default_rng(seed))
    assert Counter(each.label for each in training) == {"a": 3, "b": 10}
    assert {each.label for each in test} == {"a", "b"}
    assert not {each.group for each in training} & {each.group for each in test}


def test_a_draw_keeps_a_group_to_learn_from_for_classes_that_share_sites():
    sites = {"a": "wx", "b": "xy", "c": "yzw"}
    examples = [SimpleNamespace(label=x, group=site) for x in sites for site in 3 * sites[x]]
    for seed in range(30):
        training, _ = draw(examples, dict.fromkeys(sites, 3), np.random.default_rng(seed))
        assert {each.label for each in training} == sites.keys()


def test_a_study_leaves_each_classs_recall_and_call(job, recipe):
    run_studies(job, recipe, ("factors",))
    with (job.out / "factors.csv").open(encoding="utf-8-sig") as stream:
        hoot, warble = csv.DictReader(stream)
    assert float(hoot["recall"]) == float(warble["recall"]) == 1
    assert float(hoot["high_hz"]) < 1200 < float(warble["low_hz"])
    assert (job.out / "factors.png").exists()


def test_a_study_can_be_sent_to_another_process(job, recipe):
    job.work_folder.mkdir()
    for study in sun.studies(job, recipe, dataset_for(job, recipe)):
        received = pickle.loads(pickle.dumps(study.measure))
        if study.name == "factors":
            assert received(study.conditions[0], 0) == {"hoot": 1, "warble": 1}


def views_of(job, recipe):
    job.work_folder.mkdir()
    dataset = dataset_for(job, recipe)
    sampler = sampler_of([], synthetic_for(job, recipe, dataset), recipe, dataset)
    sounds = labelled_sounds(dataset.train, 4, 0)
    return sounds, TrainingViews(sounds, sampler, recipe), Embedders(sampler, 0)


def test_the_whole_network_learns_its_examples_from_scratch(job, recipe):
    scratch = recipe.model_copy(update={"transfer": False, "tuning": recipe.studies.tuning})
    sounds, views, embedders = views_of(job, scratch)
    assert learn(views, embedders, scratch, 0).test(sounds).confusion == [[4, 0], [0, 4]]


def test_the_papers_dense_layers_are_trained_only_if_the_recipe_asks(job, recipe):
    sounds, views, embedders = views_of(job, recipe)
    linear = learn(views, embedders, recipe, 0)
    dense = learn(views, embedders, recipe.model_copy(update={"dense_units": (16, 16)}), 0)
    assert (linear.history.epochs, dense.history.epochs) == (0, 1)
    assert dense.head.count_params() > linear.head.count_params()
    assert dense.test(sounds).confusion == linear.test(sounds).confusion == [[4, 0], [0, 4]]


def test_a_distilled_network_follows_its_teacher_and_not_the_labels(job, recipe, monkeypatch):
    settings = {"transfer": False, "tuning": recipe.studies.tuning, "teacher": "slim"}
    distilled = recipe.model_copy(update=settings)
    sounds, views, embedders = views_of(job, distilled)
    scores = Classifier.scores
    with monkeypatch.context() as patch:  # The teacher mixes up the two classes.
        patch.setattr(Classifier, "scores", lambda *arguments: scores(*arguments)[:, [1, 0, 2]])
        student = learn(views, embedders, distilled, 0)
    assert student.test(sounds).confusion == [[0, 4], [4, 0]]


def test_three_examples_are_too_few_for_a_study(tmp_path, recipe):
    job = Job(load_library(songs.clips(tmp_path / "data", ["rise", "hoot"], 3)), tmp_path / "out")
    with pytest.raises(UserError, match="Studies need two classes"):
        run_studies(job, recipe, ())


def test_classes_and_not_repeats_are_the_units_of_the_analysis_of_variance():
    recalls = {"bird": [0.9, 0.8, 0.85], "frog": [0.5, 0.6, 0.7]}
    fixed = {"low_hz": 1, "high_hz": 2, "bandwidth_hz": 1}
    runs = [
        Run({"class": str(each), "taxon": taxon, "duration_s": each} | fixed, n, {"recall": each})
        for taxon, own in recalls.items()
        for each in own
        for n in range(10)
    ]
    figures = with_significance(runs)[0].figures
    assert figures["p_taxon"] == pytest.approx(f_oneway(*recalls.values()).pvalue)
    assert figures["p_duration_s"] < 1e-6 and np.isnan(figures["p_low_hz"])
