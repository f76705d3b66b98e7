"""From sources of examples to a model file that names their species, and a survey's library.

The library holds the learned models whose examples a survey shows, and learns from. It is kept in
the database, so it goes wherever the results are copied or merged.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from edge_classify.atomic import replacing_bytes
from edge_classify.detect.learned import Learned
from edge_classify.detect.model import Model
from edge_classify.detect.model_file import flatbuffer_in, pack, read_content, read_info
from edge_classify.detect.naming import LEAST_REJECTIONS
from edge_classify.errors import UserError
from edge_classify.names import NOISE, label_key
from edge_classify.recorders.discovery import printable
from edge_classify.recorders.sidecars import is_card
from edge_classify.species.account import Account, account, unused_lines
from edge_classify.species.examples import Examples, ExampleSource, NamedSound, attach, gather
from edge_classify.species.fitting import fit, fit_scales
from edge_classify.species.sources import from_folders, from_model, from_verdicts
from edge_classify.store import labels as stored
from edge_classify.store.analyses import current_analyses
from edge_classify.store.connection import DATABASE_NAME, Store
from edge_classify.store.database import open_store
from edge_classify.store.labels import library_content, library_models, withdrawn_examples
from edge_classify.wording import counted, for_terminal, hint

THIS_SURVEY = "this survey"
MOST_EXAMPLES_IN_A_MODEL = 15_000
_SOUNDS_OF_A_SPECIES = 20  # A sound takes up to 100 kB, and a picture about 10 kB.


@dataclass(frozen=True, slots=True)
class LearnedModel:
    content: bytes
    """That of the model file."""
    account: list[str]
    learned: Learned


def learn(
    sources: Sequence[Path],
    target: Path,
    model_path: Path | None = None,
    time_expansion: int | None = None,
    *,
    may_lose_species: bool = False,
) -> list[str]:
    """Write a model that names the species of all the sources. Return the account for the user."""
    _check_target(target)
    replaced = _learned_in(target)
    model = with_features(Model.load(model_path))
    found = gather(read_sources(sources, model, time_expansion), model)
    made = make_model(found, model, printable(target.stem))
    lost = _lost_species(replaced, made.learned)
    if lost and not may_lose_species:
        refusal = (
            f"{target} knows species that the new model would not: {', '.join(lost)}. It was left "
            "as it is. To keep them, give it as a SOURCE too. To lose them, give --replace."
        )
        raise UserError(for_terminal([refusal]))
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing_bytes(target) as stream:
        stream.write(made.content)
    notes = [f"No longer in {target}: {', '.join(lost)}."] if lost else []
    if forgotten := _lost_species(model.info.learned, made.learned):
        notes.append(
            f"Not carried over from --model: {', '.join(forgotten)}. Give it as a SOURCE too."
        )
    results = [each for each in sources if _is_results(each)]
    return [
        *made.account,
        *(["", *notes] if notes else []),
        "",
        f"Model: {target}",
        f"  To name stored events: edge-classify name {_quoted(target)}"
        + (f" --out {_quoted(results[-1])}" if results else ""),
        f"  For new recordings:    edge-classify PATH --model {_quoted(target)}",
    ]


def learned_model(store: Store, name: str = "survey") -> LearnedModel:
    """Make a model from a survey's verdicts, its library and the model that named its events."""
    library = load_library(store)
    model = base_model(library, Model.load())
    made = make_model(survey_examples(store, model, library), model, name)
    return replace(made, account=made.account + unused_model_notes(store, model, library))


def with_features(model: Model) -> Model:
    """Return the model as it finds events, without any species that it has learned."""
    if not model.network_id:
        raise UserError(
            f"The model {model.id} gives no features, so it can neither compare events nor learn "
            "species. Use a model that does, as the bundled one of this release."
        )
    return replace(model, namer=None)


def load_library(store: Store) -> list[Model]:
    """Open the learned models that name a survey's events, and then those that were added.

    One that cannot be read is left out. `unused_model_notes` and the library's list say so.
    """
    models = []
    for each in library_models(store):
        with suppress(UserError):
            models.append(_open_library_model(store, each.model))
    return models


def _open_library_model(store: Store, name: str) -> Model:
    return Model.from_bytes(
        library_content(store, name), f"{name} in the library of {store.folder}"
    )


def base_model(library: Sequence[Model], bundled: Model) -> Model:
    """Choose the bundled model to learn with, unless the library has only other networks."""
    is_usable = not library or any(each.network_id == bundled.network_id for each in library)
    return with_features(bundled if is_usable else library[0])


def library_sources(store: Store, model: Model, library: Sequence[Model]) -> list[ExampleSource]:
    """Read the models of this network. A removed model's examples count only if added again."""
    added = {each.model for each in library_models(store) if each.is_added}
    usable = [each for each in library if each.network_id == model.network_id]
    withdrawn = frozenset(withdrawn_examples(store))
    return [
        *(from_model(each, model) for each in usable if each.id not in added),
        *([ExampleSource("", [], withdrawn)] if withdrawn else []),
        *(from_model(each, model) for each in usable if each.id in added),
    ]


def survey_examples(store: Store, model: Model, library: Sequence[Model]) -> Examples:
    verdicts = from_verdicts(store, model, THIS_SURVEY)
    return gather([*library_sources(store, model, library), verdicts], model)


def unused_model_notes(store: Store, model: Model, library: Sequence[Model]) -> list[str]:
    """Say which models of a survey `survey_examples` could not learn from."""
    kept, read = {each.model for each in library_models(store)}, {each.id for each in library}
    naming = {(each.naming_model or "").rpartition("+")[2] for each in current_analyses(store)}
    notes = [
        f"The examples of {each}, which named these results, were not used, as they are not in "
        "the library. Add that model's file to use them."
        for each in sorted(naming - {""})
        if each not in kept
    ]
    notes += [
        f"The examples of {each} were not used, as this version cannot read that model."
        for each in sorted(kept - read)
    ]
    notes += [
        f"The examples of {each.id} were not used, as it has another network."
        for each in library
        if each.network_id != model.network_id
    ]
    return ["", *notes] if notes else []


def read_sources(
    paths: Sequence[Path], model: Model, time_expansion: int | None = None
) -> list[ExampleSource]:
    """Read the models first, then the folders, then the verdicts, which so have the last word."""
    models, folders, verdicts = list[ExampleSource](), list[ExampleSource](), list[ExampleSource]()
    for path in paths:
        if _is_results(path):
            with open_store(path) as store:
                added = (each.model for each in library_models(store) if each.is_added)
                models += [from_model(_open_library_model(store, each), model) for each in added]
                verdicts.append(from_verdicts(store, model, printable(str(path))))
        elif path.is_dir():
            folders.append(from_folders(path, model, time_expansion))
        else:
            models.append(from_model(Model.load(path), model))
    return models + folders + verdicts


def learn_from(found: Examples, model: Model) -> tuple[Learned, Account]:
    rejected = Counter(each.label for each in found.examples if each.name == NOISE)
    if not found.groups and max(rejected.values(), default=0) < LEAST_REJECTIONS:
        problem = (
            "There is nothing to learn: no call has the name of a species. Relabel a few events "
            + hint(
                "in edge-classify review, or put recordings in a folder named after "
                "their species. ",
                "under Check. ",
            )
            + f"False alarms alone take {LEAST_REJECTIONS} verdicts, or two recordings."
        )
        raise UserError(for_terminal([problem, *unused_lines(found)]))
    if len(found.examples) > MOST_EXAMPLES_IN_A_MODEL:
        raise UserError(
            f"These sources hold {len(found.examples):,} examples, and a model takes "
            f"{MOST_EXAMPLES_IN_A_MODEL:,}. Leave out the species that your region lacks."
        )
    scales = fit_scales(found)
    return fit(found, model.base_id, scales), account(found, scales)


def make_model(found: Examples, model: Model, name: str) -> LearnedModel:
    """Pack `model`, whole, with what the examples teach and with their pictures and sounds."""
    files: dict[str, bytes] = {}
    found = _with_media(found, files)
    learned, (lines, _) = learn_from(found, model)
    provenance = model.info.provenance | {
        "examples": {species: len(found.of_species(species)) for species in found.groups}
    }
    info = model.info.model_copy(
        update={"name": name, "learned": learned, "provenance": provenance}
    )
    content = pack(bytes(flatbuffer_in(model.content)), info, files)
    return LearnedModel(content, [*lines, *_notes_on_pictures(found)], learned)


def _with_media(found: Examples, files: dict[str, bytes]) -> Examples:
    examples, sounds = [], Counter[str]()
    for example in found.examples:
        if found.is_of_a_species(example):
            media = example.media()
            sounds[example.name] += media.sound is not None
            if sounds[example.name] > _SOUNDS_OF_A_SPECIES:
                media = media._replace(sound=None)
            examples.append(replace(example, kept=attach(example.kept, media, files)))
        else:
            examples.append(example)
    return replace(found, examples=examples)


def _notes_on_pictures(found: Examples) -> Iterator[str]:
    judged = [each for each in found.examples if each.event_id and found.is_of_a_species(each)]
    if count := sum(not each.kept.picture for each in judged):
        yield ""
        yield (
            f"The sound of {counted(count, 'example')} is gone, so the model has no picture of it. "
            "Put back the clips folder or the card, and learn again."
        )


def _lost_species(before: Learned | None, after: Learned) -> list[str]:
    """List the species that are no longer taught, but for those whose examples were all renamed."""
    taught = set(map(label_key, after.species_groups))
    keys = {each.key for group in after.groups.values() for each in group.every_example()}
    return [
        name
        for group in (before.groups.values() if before else ())
        for name, species in group.species.items()
        if label_key(name) not in taught and not all(e.key in keys for e in species.examples)
    ]


def _is_results(path: Path) -> bool:
    return (path / DATABASE_NAME).exists()


def _check_target(target: Path) -> None:
    if target.suffix.casefold() != ".tflite":
        raise UserError(f"{target}: a model's name ends in .tflite, as in --to my-site.tflite")
    if any(map(is_card, target.resolve().parents)):
        raise UserError(
            f"{target} is on a recorder's card, which is never written to. Change --to."
        )


def _learned_in(target: Path) -> Learned | None:
    """Return what the model that is to be replaced has learned. Refuse any but a learned model."""
    if not target.exists():
        return None
    with suppress(UserError):
        if learned := read_info(read_content(target), str(target)).learned:
            return learned
    raise UserError(f"{target} exists, and was not written by learn. Choose another --to.")


def _quoted(path: Path) -> str:
    return f'"{path}"' if " " in str(path) else str(path)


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
