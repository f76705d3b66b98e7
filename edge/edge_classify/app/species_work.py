"""The slow work of the Species step. Each function runs as a job, and returns its account."""

from collections.abc import Callable, Sequence
from pathlib import Path

from edge_classify.app.downloads import Download
from edge_classify.app.jobs import by_its_name
from edge_classify.app.surveys import title_of
from edge_classify.batch.results_folder import existing_results
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.export.output_files import safe_name
from edge_classify.importing.imports import import_table, undo_import
from edge_classify.species.learning import add_to_library, learned_model, remove_from_library
from edge_classify.species.stored_names import name_with
from edge_classify.store.database import open_store
from edge_classify.store.suggestions import standing_imports
from edge_classify.wording import listed


def learn_and_name(out: Path, say: Callable[[str], None]) -> list[str]:
    """Learn from the survey's verdicts and its library, and name the stored events."""
    with existing_results(out) as store:
        learned = learned_model(store)
        model = Model.from_bytes(learned.content, "The learned model")
        return [*learned.account, "", *name_with(store, model, say)]


def save_model(out: Path, scratch: Path) -> Download:
    with open_store(out) as store:
        name, changes = safe_name(title_of(store)), store.count_changes()
        path = scratch / f"{name}.tflite"
        path.write_bytes(learned_model(store, name).content)
    return Download(path, [], changes)


def add_model(out: Path, path: Path) -> list[str]:
    with existing_results(out) as store, by_its_name(path) as upload:
        entry = add_to_library(store, upload)
    return [f"Added {entry.name}, which knows: {listed(entry.species or ())}."]


def remove_model(out: Path, name: str) -> list[str]:
    with existing_results(out) as store:
        remove_from_library(store, name)
    return [f"Removed {name}."]


def import_names(out: Path, uploads: Sequence[Path], reviewer: str) -> list[str]:
    """Import each table by itself. One that cannot be used is named, and stops no other."""
    accounts, problems = [], []
    with existing_results(out) as store:
        for path in uploads:
            try:
                with by_its_name(path) as upload:
                    accounts += import_table(store, upload, reviewer)
            except UserError as error:
                problems.append(str(error))
    if not accounts:
        raise UserError("\n".join(problems))
    return [*(f"Not brought in: {problem}" for problem in problems), *accounts]


def take_back_import(out: Path, digest: str) -> list[str]:
    with existing_results(out) as store:
        for each in standing_imports(store):
            if each.digest == digest:
                return undo_import(store, each)
    raise UserError("That table has been taken back already.")
