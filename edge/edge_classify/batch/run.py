"""A batch, from the paths that the user gave to the summary."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from edge_classify.batch.analysis import Failure, Task
from edge_classify.batch.armed_time import save_armed_time
from edge_classify.batch.duplicates import Duplicates
from edge_classify.batch.event_naming import name_analyses, surveys_naming_model
from edge_classify.batch.inventory import Inventory, Progress, RunStatus
from edge_classify.batch.planning import Planner
from edge_classify.batch.results_folder import refuse_the_card, results_folder
from edge_classify.batch.saving import CardFault, Failures, Saver
from edge_classify.batch.summary import Summary, summarise
from edge_classify.batch.workers import PackedModel, Result, Results, on_this_computer, usable_cores
from edge_classify.config.settings import Settings
from edge_classify.config.zones import zone_name
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import BUNDLED_MODEL, read_content, read_info
from edge_classify.errors import UserError, require_extra
from edge_classify.recorders.discovery import printable
from edge_classify.recorders.identity import identify
from edge_classify.store.analyses import current_analyses, save_method
from edge_classify.store.clips import delete_loose_clips
from edge_classify.store.connection import Store
from edge_classify.store.recordings import RunFiles
from edge_classify.store.records import Method, position_of
from edge_classify.store.selection import Selection
from edge_classify.store.survey_settings import (
    Threshold,
    save_thresholds,
    survey_thresholds,
    thresholds_of_last_run,
)
from edge_classify.survey.checking import outcome_notes
from edge_classify.survey.outcomes import shared_survey
from edge_classify.survey.placing import Correction, Placer, StatedPlace
from edge_classify.survey.sheet import read_sheet
from edge_classify.survey.thresholds import small_mammal_warning
from edge_classify.wording import hint

_SHORT_OF_DISK = (
    "The disk is nearly full, so the weakest clips gave way. Every event is stored. "
    "To check one that has no clip, you need its recording."
)


def classify(
    paths: Sequence[Path],
    settings: Settings,
    scheduler: str | None = None,
    correction: Correction = Correction.NONE,
    watch: Callable[[RunStatus], None] | None = None,
) -> Summary:
    """`watch` is told how far the run is, in place of the terminal."""
    if scheduler:
        require_extra("cluster", "distributed")
    settings = settings.model_copy(update={"site": printable(settings.site or "").strip() or None})
    model_path = settings.model or BUNDLED_MODEL
    content = read_content(model_path)
    packed = PackedModel(content, str(model_path), settings.thresholds)
    model = packed.unpack()
    stated = StatedPlace(
        site=settings.site,
        timezone=zone_name(settings.timezone) if settings.timezone else None,
        position=position_of(settings.latitude, settings.longitude),
        sheet=read_sheet(settings.deployments) if settings.deployments else None,
        correction=correction,
    )
    inventory = Inventory(paths)
    refuse_the_card(settings.out, paths)
    progress = Progress(inventory, watch)
    try:
        with results_folder(settings.out) as store:
            changes_before = store.count_changes()
            model, kept = _with_the_surveys_thresholds(store, model, settings)
            packed = replace(packed, thresholds=model.info.thresholds)
            run = _Run(store, settings, stated, model, progress)
            jobs = min(settings.jobs or usable_cores(), inventory.count or 1)
            tasks = run.tasks(inventory)
            with closing(_share_out(tasks, packed, jobs, scheduler, progress)) as results:
                for task, result in results:
                    run.take(task, result)
            notes = run.close(paths)
            if kept:
                listed = " ".join(f"{label}={score:g}" for label, score in kept.items())
                notes.append(
                    f"Kept from before: {listed}." + hint(" To change: edge-classify thresholds")
                )
            is_news = store.count_changes() != changes_before
            nights = outcome_notes(shared_survey(store, Selection())) if is_news else []
            as_made = read_info(content, str(model_path))
            warning = small_mammal_warning(as_made, model.info.thresholds | kept)
            return summarise(store, run.files, model, inventory, progress, notes, nights, warning)
    except KeyboardInterrupt:
        raise UserError(
            "Interrupted. Finished files are kept: run the same command again to carry on."
        ) from None
    finally:
        progress.clear()


def _with_the_surveys_thresholds(
    store: Store, model: Model, settings: Settings
) -> tuple[Model, dict[str, float]]:
    """Store the thresholds that this run gives, and take the others from earlier runs.

    Return the model to run, and the thresholds in force that are neither given nor its own. One
    that the command `thresholds` chose is applied to the events afterwards, so that --reset can
    take it back from every card alike.
    """
    own, given = model.info.thresholds, {label.casefold() for label in settings.thresholds}
    configured = {k: own[k] for k in own if k.casefold() in given} | dict(model.species_thresholds)
    before = {label: each.configured for label, each in survey_thresholds(store).items()}
    save_thresholds(store, {k: Threshold(v) for k, v in configured.items() if v != before.get(k)})
    survey, last = survey_thresholds(store), thresholds_of_last_run(store, model.base_id)
    to_run, kept = {}, {}
    for label, own_score in own.items():
        threshold = survey.get(label, Threshold())
        to_run[label] = threshold.configured or last.get(label, own_score)
        if (in_force := threshold.chosen or to_run[label]) != own_score:
            kept[label] = in_force
    return model.with_thresholds(to_run), kept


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
        self._model = model
        self._naming_model = model if model.namer else surveys_naming_model(store, model)
        self._placer = Placer(store, stated)
        self.files = RunFiles(store)
        self._duplicates = Duplicates(store, settings.site, self.files)
        self._planner = Planner(store, settings, model, self.files, self._duplicates)
        self._saver = Saver(store, settings, self._placer, model, self.files, self._duplicates)
        self._failures = Failures(store, self._placer, self.files)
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
                labels = [each.event.detected_as for each in result.analysis.detections]
                self._progress.count_finds(task.found, labels)
        self._progress.advance(task.found, audio_s)

    def close(self, paths: Sequence[Path]) -> list[str]:
        """Finish what needs the whole run to have been seen. Return what to tell the user."""
        self._duplicates.finish()
        delete_loose_clips(self._store, "file")
        save_armed_time(self._store, self._placer, self.files, paths)
        if not self.files.counts():
            save_method(self._store, Method.using(self._model))
        notes = [*self._placer.settle(self.files).lines(), *self._name_events()]
        return notes + [_SHORT_OF_DISK] * self._saver.short_of_disk

    def _name_events(self) -> list[str]:
        """Name the run's events by the model given, or else its new ones by the survey's own."""
        model, namer = self._model, self._naming_model
        analyses = [each for each in current_analyses(self._store) if each.model == model.base_id]
        if namer:
            due = (each for each in analyses if model.namer or not each.naming_model)
            ids = {
                row.analysis_id for row in self.files.analysed_recordings() if row.model != namer.id
            }
            name_analyses(self._store, named := [each for each in due if each.id in ids], namer)
            if named and not model.namer:
                return [f"New events were named by {namer.id}, as the survey's earlier ones were."]
        elif named_by := sorted({each.naming_model for each in analyses if each.naming_model}):
            return [
                f"Earlier events keep the species that {', '.join(named_by)} gave them. "
                "To name new ones too"
                + hint(": edge-classify name MODEL.tflite", ", learn again under Species.")
            ]
        return []
