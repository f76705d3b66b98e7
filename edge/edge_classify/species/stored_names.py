"""Naming the events of a results folder with a learned model, and taking the names back."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from edge_classify.batch.event_naming import name_analyses
from edge_classify.batch.results_folder import existing_results
from edge_classify.batch.summary import label_lines, set_aside_note
from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.names import known_spelling
from edge_classify.species.clip_features import add_some_features, add_some_shapes
from edge_classify.species.learning import with_features
from edge_classify.store.analyses import choose_naming, current_analyses
from edge_classify.store.connection import Store
from edge_classify.store.labels import drop_unused_models
from edge_classify.store.records import AnalysisRow
from edge_classify.store.selection import Selection, selected_recordings
from edge_classify.store.totals import count_set_aside, label_counts
from edge_classify.wording import counted, hint

_STEPS_BETWEEN_NOTES = 50


def name_results(out: Path, model_path: Path, say: Callable[[str], None]) -> list[str]:
    """Name a results folder's events with a model file, and bring its tables up to date."""
    model = Model.load(model_path)
    if not model.info.learned:
        raise UserError(
            f"{model_path} was not written by edge-classify learn, so it needs the recordings: "
            "edge-classify PATH --model FILE"
        )
    with existing_results(out) as store:
        return name_with(store, model, say)


def name_with(store: Store, model: Model, say: Callable[[str], None]) -> list[str]:
    """Return what to tell the user. If it is cut short, running it again finishes it."""
    assert model.info.learned
    every, groups = current_analyses(store), set(model.info.species_groups.values())
    analyses = [each for each in every if groups <= json.loads(each.thresholds).keys()]
    _read_clips(partial(add_some_features, store, with_features(model)), say)
    scored = [label for label in sorted(groups) if model.info.learned.groups[label].temperature]
    _read_clips(partial(add_some_shapes, store, model, scored), say)
    unnamed = name_analyses(store, analyses, model)
    in_use = [each.analysis_id for each in selected_recordings(store, Selection())]
    found = {each.label: counted(each.events, "event") for each in label_counts(store, in_use)}
    lines = [f"Named by {model.id}:", *label_lines(model, found)]
    if unnamed:
        lines.append(
            f"Left as their group: {counted(unnamed, 'event')} whose sound is gone, or in "
            "which this model's network finds no such call."
        )
    if lost := _unknown_species(analyses, model):
        lines.append(
            f"Taken back, as this model does not know them: {', '.join(lost)}. "
            "To keep them, "
            + hint("give the earlier model to learn as a further SOURCE.", "add the earlier model.")
        )
    if others := len(every) - len(analyses):
        lines.append(
            f"Left as they were: {counted(others, 'recording')} whose model does not look for "
            f"{' and '.join(sorted(groups))}."
        )
    return lines + set_aside_note(count_set_aside(store, in_use))


def reset_names(out: Path) -> list[str]:
    with existing_results(out) as store:
        named = [each.id for each in current_analyses(store) if each.naming_model]
        choose_naming(store, named, None)
        drop_unused_models(store)
    return [f"The events of {counted(len(named), 'recording')} have their groups' labels again."]


def _unknown_species(analyses: Sequence[AnalysisRow], model: Model) -> list[str]:
    """Return the species that an earlier model named, and this one cannot."""
    lists, known = {each.species for each in analyses}, model.info.species_groups
    earlier = {name for each in lists for name in json.loads(each or "[]")}
    return sorted(name for name in earlier if not known_spelling(name, list(known)))


def _read_clips(read_some: Callable[[int], int | None], say: Callable[[str], None]) -> None:
    after_id, steps = read_some(0), 0
    while after_id is not None:
        if steps % _STEPS_BETWEEN_NOTES == 1:
            say(f"Reading the clips of older results, once only: at event {after_id:,}.")
        after_id, steps = read_some(after_id), steps + 1
