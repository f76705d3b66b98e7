"""Step 5: learning species, and bringing in other people's models and other programs' names."""

from functools import partial

from flask import Blueprint, request
from werkzeug import Response

from edge_classify.app import species_work
from edge_classify.app.handling import Json, open_survey, results, workspace
from edge_classify.app.jobs import show_progress
from edge_classify.app.pages.common import render_page, saved_uploads, start_change
from edge_classify.app.steps import named_species
from edge_classify.species.learning import library_entries
from edge_classify.species.stored_names import reset_names
from edge_classify.store.suggestions import standing_imports
from edge_classify.wording import listed

routes = Blueprint("species_page", __name__, url_prefix="/species")


@routes.get("")
def page() -> str:
    with results() as store:
        named, library = named_species(store), library_entries(store)
        imports, changes = standing_imports(store), store.count_changes()
    return render_page("species", named=named, library=library, imports=imports, changes=changes)


@routes.post("/learn")
def learn() -> Response | Json:
    work = partial(species_work.learn_and_name, open_survey().folder, show_progress)
    return start_change("species", "Learning and naming", work)


@routes.post("/reset")
def reset() -> Response | Json:
    work = partial(reset_names, open_survey().folder)
    return start_change("species", "Removing the model's names", work)


@routes.post("/save")
def save() -> Response | Json:
    work = partial(species_work.save_model, open_survey().folder, workspace().new_scratch_folder())
    return start_change("species", "Making the model's file", work)


@routes.post("/models")
def add_model() -> Response | Json:
    path = saved_uploads()[0]
    work = partial(species_work.add_model, open_survey().folder, path)
    return start_change("species", f"Adding {path.name}", work)


@routes.post("/models/remove")
def remove_model() -> Response | Json:
    work = partial(species_work.remove_model, open_survey().folder, request.form["name"])
    return start_change("species", "Removing the model", work)


@routes.post("/imports")
def import_names() -> Response | Json:
    uploads, reviewer = saved_uploads(), request.form.get("reviewer", "")
    work = partial(species_work.import_names, open_survey().folder, uploads, reviewer)
    return start_change("species", f"Reading {listed(path.name for path in uploads)}", work)


@routes.post("/imports/undo")
def undo_import() -> Response | Json:
    work = partial(species_work.take_back_import, open_survey().folder, request.form["digest"])
    return start_change("species", "Taking back the table", work)
