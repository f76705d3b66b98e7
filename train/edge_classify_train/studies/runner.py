"""Running studies, here or on a Dask cluster, without ever repeating a finished run."""

import hashlib
import json
import random
import threading
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from edge_classify.atomic import replacing
from edge_classify.dask_client import connect
from edge_classify.errors import UserError
from edge_classify_train.console import console, progress_bar, show_left_out
from edge_classify_train.studies import macisaac, sun
from edge_classify_train.studies.study import CAPTIONS, Condition, Figures, Measure, Run, Study
from edge_classify_train.studies.summary import write_summary
from edge_classify_train.training.inputs import dataset_for
from edge_classify_train.training.job import Job
from edge_classify_train.training.recipe import Recipe

_Waiting = Mapping[Path, tuple[Condition, int]]
_ONE_RUN_AT_A_TIME = threading.Lock()
# These keys choose which runs are made, so changing them keeps the finished ones.
_KEYS_THAT_CHOOSE_RUNS = {
    *("repeats", "sizes", "baseline_size", "balanced_sizes", "examples", "class_counts"),
    *("depths", "networks", "scratch_backbone", "protocols"),
}


def run_studies(
    job: Job, recipe: Recipe, names: tuple[str, ...], scheduler: str | None = None
) -> None:
    """Run the named studies, or all of the recipe's, into the folder `job.out`."""
    if recipe.method == "starter":
        raise UserError("The starter recipe has no studies. Choose another with --recipe.")
    if not recipe.backbone and (of_sun := set(names) & set(sun.NAMES)):
        raise UserError(f"The study '{min(of_sun)}' is one of Sun et al. Add --recipe sonotypes.")
    with job.using_work_folder():
        dataset = dataset_for(job, recipe)
        show_left_out(dataset.left_out)
        offered = (sun if recipe.backbone else macisaac).studies(job, recipe, dataset)
        known = [study.name for study in offered]
        if unknown := set(names) - set(known):
            raise UserError(f"There is no study '{min(unknown)}'. Choose from: {', '.join(known)}.")
        settings = recipe.model_dump_json(exclude={"studies": _KEYS_THAT_CHOOSE_RUNS})
        fingerprint = f"{dataset.fingerprint} {settings} {job.seed} {version('edge-classify')}"
        for study in offered:
            if study.name in (names or known):
                runs = _run_study(study, job, fingerprint, recipe.studies.repeats, scheduler)
                for path in write_summary(study, runs, job.out):
                    console.print(f"Wrote {path}")


def _run_study(
    study: Study, job: Job, fingerprint: str, repeats: int, scheduler: str | None
) -> list[Run]:
    """Each finished run is a small file in runs/, which is all that resuming needs."""
    folder = job.out / "runs"
    folder.mkdir(parents=True, exist_ok=True)
    plan = [
        (folder / _file_name(fingerprint + study.variant, each, repeat), each, repeat)
        for repeat in range(repeats)
        for each in study.conditions
    ]
    waiting = {path: (each, job.seed + repeat) for path, each, repeat in plan if not path.exists()}
    console.print(f"{study.title}: {len(plan)} runs, {len(plan) - len(waiting)} already done.")
    finished = _on_cluster(study, waiting, scheduler) if scheduler else _locally(study, waiting)
    with progress_bar(study.name, len(waiting)) as advance:
        for path, figures in finished:
            with replacing(path) as stream:
                json.dump(figures, stream)
            advance()
    runs = [Run(each, repeat, json.loads(path.read_bytes())) for path, each, repeat in plan]
    return study.derive(runs) if study.derive else runs


def _file_name(fingerprint: str, condition: Condition, repeat: int) -> str:
    settings = {key: value for key, value in condition.items() if key not in CAPTIONS}
    identity = json.dumps([fingerprint, settings, repeat], sort_keys=True)
    return f"{hashlib.sha256(identity.encode()).hexdigest()[:20]}.json"


def _locally(study: Study, waiting: _Waiting) -> Iterator[tuple[Path, Figures]]:
    for path, (condition, seed) in waiting.items():
        yield path, study.measure(condition, seed)


def _on_cluster(study: Study, waiting: _Waiting, scheduler: str) -> Iterator[tuple[Path, Figures]]:
    with connect(scheduler) as client:
        from distributed import as_completed

        [measure] = client.scatter([study.measure], hash=False)
        paths = {
            client.submit(_measure_in_turn, measure, condition, seed, pure=False): path
            for path, (condition, seed) in waiting.items()
        }
        for future in as_completed(paths, loop=client.loop):
            yield paths[future], future.result()


def _measure_in_turn(measure: Measure, condition: Condition, seed: int) -> Figures:
    """A worker's threads take turns, because Keras has one seed for a whole process.

    That is Python's own, from which Dask also draws at odd moments, so Keras is given another.
    """
    own = random.Random()
    with (
        _ONE_RUN_AT_A_TIME,
        patch("keras.src.utils.rng_utils.random", own),
        patch("keras.src.random.seed_generator.python_random", own),
    ):
        return measure(condition, seed)
