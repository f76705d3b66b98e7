import csv
import random

import pytest
from click.testing import CliRunner
from distributed import LocalCluster
from tornado.ioloop import PeriodicCallback

from edge_classify_train.cli.main import main
from edge_classify_train.studies.macisaac import scaled_to_library, with_relative_change
from edge_classify_train.studies.study import Run
from edge_classify_train.training.study_plan import StudyPlan
from tests.support.libraries import SMALL_YAML, class_folders
from tests.support.wavs import save

RECIPE = (
    SMALL_YAML
    + """
network: {width: 0.1}
synthetic: {species: 8, other_animals: false}
split: {validation: 0, test: 0.3}
augmentation: {time_shift: {max_s: 0.1}}
schedule: {epochs: 1, steps_per_epoch: 40, batch_size: 8, learning_rate: 0.005}
studies:
  repeats: 2
  depths: [conv2]
  networks: [conv2]
  sizes: [100, 1000]
  baseline_size: 100
  balanced_sizes: [1000]
  protocols: [TS+N]
"""
)


def rows_of(path):
    with path.open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_relative_change_is_the_paper_s_equation():
    accuracies = [("baseline", 0.5), ("baseline", 0.7), ("gold standard", 0.8), ("TS", 0.75)]
    runs = [
        Run({"network": "n", "data": key}, 0, {"balanced_accuracy": x}) for key, x in accuracies
    ]
    assert with_relative_change(runs)[-1].figures["relative_change"] == pytest.approx(0.75)


def test_rare_classes_are_filled_up_to_the_common_ones_however_many_are_rare():
    plan = StudyPlan(sizes=(100, 1000), balanced_sizes=(250, 2000))
    scaled = scaled_to_library(plan, {"rat": [0] * 1000, "vole": [0] * 100, "shrew": [0] * 20})
    assert (scaled.sizes, scaled.balanced_sizes) == ((10, 100), (250, 2000))


def test_four_studies_run_and_a_cluster_resumes_them_to_the_same_figures(tmp_path):
    data, out = (
        class_folders(tmp_path / "data", {"up": 14, "down": 14, "noise": 14}),
        tmp_path / "out",
    )
    arguments = ["experiment", data, "--out", out, "--recipe", save(tmp_path / "r.yaml", RECIPE)]
    result = CliRunner().invoke(main, list(map(str, arguments)))
    assert result.exit_code == 0, result.output
    assert "scaled down to at most 10 windows" in result.output
    names = ("depth", "protocols", "augmented", "balance")
    tables = {name: rows_of(out / f"{name}.csv") for name in names}
    assert [len(rows) for rows in tables.values()] == [2, 3, 3, 2]
    assert all((out / f"{name}.png").read_bytes().startswith(b"\x89PNG") for name in names)
    few, many = (float(row["balanced_accuracy"]) for row in tables["depth"])
    assert many > max(few, 0.7)

    lost, *kept = sorted((out / "runs").iterdir())
    lost.unlink()
    written = [path.stat().st_mtime_ns for path in kept]
    local = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **local) as cluster:
        drawing = PeriodicCallback(random.random, 1)  # As Dask's own threads do, but more often.
        cluster.loop.add_callback(drawing.start)
        more = ["--scheduler", cluster.scheduler_address]
        result = CliRunner().invoke(main, [*map(str, arguments), *more])
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) == 1
    assert result.exit_code == 0, result.output
    assert [path.stat().st_mtime_ns for path in kept] == written
    assert {name: rows_of(out / f"{name}.csv") for name in names} == tables
