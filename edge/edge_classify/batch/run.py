"""A batch, from the paths that the user gave to the summary."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge_classify.batch.analysis import Failure, Task
from edge_classify.batch.clip_cutting import CardFault
from edge_classify.batch.destination import refuse_the_card, results_folder
from edge_classify.batch.duplicates import Duplicates
from edge_classify.batch.failures import Failures
from edge_classify.batch.inventory import Inventory
from edge_classify.batch.planning import Planner
from edge_classify.batch.progress import Progress
from edge_classify.batch.recording_rows import stated_place
from edge_classify.batch.saving import Saver
from edge_classify.batch.summary import Summary, summarise
from edge_classify.batch.workers import (
    PackedModel,
    Result,
    Results,
    on_this_computer,
    usable_cores,
)
from edge_classify.config.settings import Settings
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL, read_content
from edge_classify.errors import UserError, require_extra
from edge_classify.recorders.discovery import printable
from edge_classify.recorders.identity import identify
from edge_classify.store.clips import delete_loose_clips
from edge_classify.store.database import Store
from edge_classify.store.file_status import FileStatus
from edge_classify.store.naming_models import naming_models_in_use
from edge_classify.store.thresholds import model_uses, restore_thresholds
from edge_classify.survey.placing import Correction, StatedPlace, place_recordings

_SHORT_OF_DISK = (
    "The disk is nearly full, so the weakest clips gave way. Every event is stored, and review "
    "plays those without a clip from their recordings."
)


def classify(
    paths: Sequence[Path],
    settings: Settings,
    scheduler: str | None = None,
    correction: Correction = Correction.NONE,
) -> Summary:
    if scheduler:
        require_extra("cluster", "distributed")
    settings = settings.model_copy(update={"site": printable(settings.site or "").strip() or None})
    model_path = settings.model or BUNDLED_MODEL
    packed = PackedModel(read_content(model_path), str(model_path), settings.thresholds)
    model = packed.unpack()
    stated = stated_place(settings, correction)
    inventory = Inventory(paths)
    refuse_the_card(settings.out, paths)
    progress = Progress(inventory)
    try:
        with results_folder(settings.out) as store:
            kept = _thresholds_to_keep(store, model, settings)
            model = model.with_thresholds(kept)
            packed = replace(packed, thresholds=model.info.thresholds)
            run = _Run(store, settings, stated, model, progress)
            jobs = min(settings.jobs or usable_cores(), inventory.count)
            tasks = run.tasks(inventory)
            with closing(_share_out(tasks, packed, jobs, scheduler, progress)) as results:
                for task, result in results:
                    run.take(task, result)
            notes = run.close()
            if kept:
                listed = " ".join(f"{label}={score:g}" for label, score in kept.items())
                notes.append(f"Kept from before: {listed}. To change: edge-classify thresholds")
            return summarise(store.folder, run.files, model, inventory, progress, notes)
    except KeyboardInterrupt:
        raise UserError(
            "Interrupted. Finished files are kept: run the same command again to carry on."
        ) from None
    finally:
        progress.clear()


def _thresholds_to_keep(store: Store, model: Model, settings: Settings) -> dict[str, float]:
    """Where the results last used other thresholds for this network, and this run gives none."""
    last = {use.found_by: use.thresholds for use in model_uses(store)}.get(model.base_id, {})
    given = {label.casefold() for label in settings.thresholds}
    return {
        label: score
        for label, score in last.items()
        if label.casefold() not in given and score != model.info.thresholds[label]
    }


def _share_out(
    tasks: Iterator[Task], model: PackedModel, jobs: int, scheduler: str | None, progress: Progress
) -> Results:
    if scheduler is None:
        return on_this_computer(tasks, model, jobs)
    from edge_classify.batch.cluster import on_a_cluster

    return on_a_cluster(tasks, model, scheduler, progress.say)


class _Run:
    def __init__(
        self,
        store: Store,
        settings: Settings,
        stated: StatedPlace,
        model: Model,
        progress: Progress,
    ) -> None:
        self._store = store
        self._stated = stated
        self._sets_thresholds = bool(settings.thresholds)
        self.files = FileStatus(store)
        self._duplicates = Duplicates(store, settings.site, self.files)
        self._named_by = naming_models_in_use(store, model.id)
        self._planner = Planner(
            store, settings, model, self.files, self._duplicates, self._named_by
        )
        self._saver = Saver(store, settings, stated, model, self.files, self._duplicates)
        self._failures = Failures(store, stated, self.files)
        self._progress = progress

    def tasks(self, inventory: Inventory) -> Iterator[Task]:
        for found in inventory:
            self._failures.forget(found)
            try:
                identity = identify(found)
            except Exception as error:  # One file must not end a run over thousands.
                self._failures.add(found, Failure.of(error))
            else:
                if task := self._planner.task_for(found, identity):
                    yield task
                    continue
            self._progress.advance(found)

    def take(self, task: Task, result: Result) -> None:
        audio_s = 0.0
        if isinstance(result, Failure):
            self._failures.add(task.found, result)
        else:
            try:
                self._saver.save(task, result)
            except CardFault as fault:
                self._failures.add(task.found, Failure.of(fault.__cause__ or fault))
            if result.analysis and result.recording.sample_rate:
                audio_s = result.analysis.heard_frames / result.recording.sample_rate
        self._progress.advance(task.found, audio_s)

    def close(self) -> list[str]:
        """Returns what to tell the user."""
        self._duplicates.finish()
        delete_loose_clips(self._store, "file")
        if self._sets_thresholds:
            restore_thresholds(self._store, self.files)
        notes = place_recordings(self._store, self._stated, self.files)
        if self._named_by:
            notes.append(
                f"Earlier events keep the species that {', '.join(self._named_by)} gave them. "
                "To name new ones too: edge-classify name MODEL.tflite"
            )
        return notes + [_SHORT_OF_DISK] * self._saver.short_of_disk
