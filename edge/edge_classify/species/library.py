"""A survey's library: the learned models whose examples it shows, and learns from.

They are kept in the results' database, so they go wherever the results are copied or merged.
"""

from pathlib import Path
from typing import NamedTuple

from edge_classify.detect.model import Model
from edge_classify.errors import UserError
from edge_classify.recorders.discovery import printable
from edge_classify.species.examples import NamedSound, gather
from edge_classify.species.learning import base_model, load_library, make_model, read_sources
from edge_classify.species.sources import from_model
from edge_classify.store import labels as stored
from edge_classify.store.connection import Store


class LibraryEntry(NamedTuple):
    """`name` is the model's id, and `species` gives the number of examples of each."""

    name: str
    species: dict[str, int] | None
    """None if the model cannot be read, as when it is damaged or a later version made it."""
    is_added: bool
    names_results: bool


def library_entries(store: Store) -> list[LibraryEntry]:
    species = {each.id: _examples_in(each) for each in load_library(store)}
    return [
        LibraryEntry(name, species.get(name), bool(is_added), bool(names_results))
        for name, is_added, names_results in stored.library_models(store)
    ]


def add_to_library(store: Store, source: Path) -> LibraryEntry:
    """Add a learned model, or what a folder of recordings or of other results teaches."""
    base = base_model(load_library(store), Model.load())
    if source.is_dir():
        found = gather(read_sources([source], base), base)
        model = Model.from_bytes(make_model(found, base, printable(source.resolve().name)).content)
    else:
        model = Model.load(source)
        from_model(model, base)  # It refuses a model whose examples could not be used.
    stored.add_library_model(store, model.id, model.content)
    return next(each for each in library_entries(store) if each.name == model.id)


def remove_from_library(store: Store, name: str) -> None:
    """Stop using a model's examples. The names that it gave to stored events stay."""
    known = [each.model for each in stored.library_models(store)]
    if name not in known:
        raise UserError(f"The library has no model {name!r}. It has: {', '.join(known) or 'none'}.")
    model = next((each for each in load_library(store) if each.id == name), None)
    sounds = from_model(model, model).items if model else []
    keys = {e.kept.key for each in sounds if isinstance(each, NamedSound) for e in each.examples}
    stored.remove_library_model(store, name, keys)


def _examples_in(model: Model) -> dict[str, int]:
    groups = model.info.learned.groups.values() if model.info.learned else ()
    return {name: len(each.examples) for group in groups for name, each in group.species.items()}
