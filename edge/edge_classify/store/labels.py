"""The names that the results hold: their spellings, their groups, and the library of examples.

`respell` alone writes `labels`.
"""

import json
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from edge_classify.names import Groups, label_key, preferred_spelling
from edge_classify.store.connection import Store
from edge_classify.store.survey_settings import survey_details

_NETWORK_LABELS = "SELECT DISTINCT key FROM methods, json_each(thresholds) ORDER BY 1"
_LABELS_IN_USE = """
    WITH in_use AS (
        SELECT DISTINCT method_id, naming_model_id
        FROM analyses JOIN placements USING (recording_id) WHERE is_current AND NOT excluded
    )
    SELECT key FROM in_use JOIN methods ON methods.id = method_id, json_each(thresholds)
    UNION SELECT key FROM methods, json_each(thresholds) WHERE NOT EXISTS (SELECT 1 FROM analyses)
    UNION SELECT name FROM labels WHERE spelling IN (
        SELECT value FROM in_use
        JOIN naming_models ON naming_models.id = naming_model_id, json_each(species)
    )
"""
# Each spelling that a person typed or a model learned, at its first use and at its last.
_USES = """
    WITH uses (spelling, used_at) AS (
        SELECT name, judged_at FROM verdicts WHERE kind = 'named' AND NOT undone
        UNION ALL SELECT value, first_used_at FROM naming_models, json_each(species)
    ), spans AS (SELECT spelling, min(used_at) AS first, max(used_at) AS last FROM uses GROUP BY 1)
    SELECT spelling, first FROM spans UNION ALL SELECT spelling, last FROM spans ORDER BY 2, 1
"""
# A model that names another network's events is stored as "network+model".
_IS_ITS_MODEL = "substr('+' || name, -length(library.model) - 1) = '+' || library.model"
_NAMES_RESULTS = f"""
    EXISTS (
        SELECT 1 FROM naming_models AS namer WHERE {_IS_ITS_MODEL}
        AND EXISTS (SELECT 1 FROM analyses WHERE naming_model_id = namer.id AND is_current)
    )
"""
_CHOOSE_MODEL = """
    INSERT INTO library VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
    SET (choice, decided_at, content, withdrawn) = (?2, max(?3, decided_at + 0.001), ?4, ?5)
"""


class LibraryModel(NamedTuple):
    model: str
    is_added: bool
    names_results: bool


def respell(store: Store) -> None:
    """Choose the one spelling of each name. A network's own label is never respelled."""
    typed = defaultdict(list)
    for spelling, _ in store.db.execute(_USES):
        typed[label_key(spelling)].append(spelling)
    names = {key: preferred_spelling(spellings) for key, spellings in typed.items()}
    for (label,) in store.db.execute(_NETWORK_LABELS):
        typed[label_key(label)].append(label)
        names[label_key(label)] = label
    wanted = {(spelling, names[key]) for key, spellings in typed.items() for spelling in spellings}
    stored = {(spelling, name) for spelling, name in store.db.execute("SELECT * FROM labels")}
    with store.transaction():
        store.db.executemany("DELETE FROM labels WHERE spelling = ? AND name = ?", stored - wanted)
        store.db.executemany("INSERT INTO labels VALUES (?, ?)", wanted - stored)


def respell_if_new(store: Store, spellings: Iterable[str]) -> None:
    """Skip the work where only spellings that are already shown have been used again."""
    query = "SELECT 1 FROM labels WHERE spelling = ? AND spelling = name"
    if not all(store.db.execute(query, [each]).fetchone() for each in set(spellings)):
        respell(store)


def used_spellings(store: Store) -> set[str]:
    return {spelling for (spelling,) in store.db.execute("SELECT spelling FROM labels")}


def labels_searched_for(store: Store) -> list[str]:
    """Return every label that a current model knows."""
    return [label for (label,) in store.db.execute(f"{_LABELS_IN_USE} ORDER BY 1")]


def known_labels(store: Store) -> list[str]:
    """Return the labels that a current model knows or a person has given, and the targets."""
    rows = store.db.execute(
        f"""
        {_LABELS_IN_USE} UNION SELECT name FROM labels WHERE spelling IN (
            SELECT name FROM event_verdicts JOIN verdicts ON id = verdict_id WHERE kind = 'named'
        )
        ORDER BY 1
        """
    )
    labels = [label for (label,) in rows]
    keys = set(map(label_key, labels))
    return labels + [each for each in survey_details(store).targets if label_key(each) not in keys]


def scored_species(store: Store) -> list[str]:
    """Return the species of the learned models in use, but for those that give no scores."""
    query = """
        SELECT DISTINCT value FROM naming_models AS namer, json_each(species)
        WHERE namer.id IN (SELECT naming_model_id FROM analyses WHERE is_current)
        AND namer.id NOT IN (
            SELECT naming_model_id FROM namings WHERE species IS NOT NULL AND score IS NULL
        ) ORDER BY 1
    """
    return [name for (name,) in store.db.execute(query)]


def read_groups(store: Store) -> Groups:
    """Return the groups of all names. Of two learned models that disagree, the later one holds."""
    query = "SELECT species, label_groups FROM naming_models ORDER BY first_used_at"
    stated: dict[str, str] = {}
    for species, groups in store.db.execute(query):
        stated.update(zip(json.loads(species), json.loads(groups), strict=True))
    return Groups(stated)


def library_models(store: Store) -> list[LibraryModel]:
    """List the models whose examples are in use. The one that was added last comes last."""
    query = f"""
        SELECT model, choice IS 'added' AS is_added, {_NAMES_RESULTS} AS names_results FROM library
        WHERE is_added OR choice IS NULL AND names_results ORDER BY decided_at, model
    """
    return list(store.records(LibraryModel, query))


def library_content(store: Store, model: str) -> bytes:
    query = "SELECT content FROM library WHERE model = ?"
    return bytes(store.db.execute(query, [model]).fetchone()[0])


def latest_naming_content(store: Store) -> bytes | None:
    """Return the file of the model that last named current events, if the library holds it."""
    row = store.db.execute(
        f"""
        SELECT content FROM naming_models CROSS JOIN library ON {_IS_ITS_MODEL}
        WHERE choice IS NOT 'removed' AND id = (
            SELECT naming_model_id FROM analyses WHERE is_current AND naming_model_id IS NOT NULL
            ORDER BY named_at DESC LIMIT 1
        )
        """
    ).fetchone()
    return bytes(row[0]) if row else None


def keep_naming_model(store: Store, model: str, content: bytes) -> None:
    """Keep the file of a model that names events, unless a person has removed it."""
    if not store.db.execute("SELECT 1 FROM library WHERE model = ?", [model]).fetchone():
        with store.housekeeping():
            store.db.execute("INSERT INTO library VALUES (?, NULL, 0, ?, NULL)", [model, content])


def add_library_model(store: Store, model: str, content: bytes) -> None:
    with store.transaction():
        store.db.execute(_CHOOSE_MODEL, [model, "added", time.time(), content, None])


def remove_library_model(store: Store, model: str, example_keys: Iterable[str]) -> None:
    keys = json.dumps(sorted(example_keys))
    with store.transaction():
        store.db.execute(_CHOOSE_MODEL, [model, "removed", time.time(), b"", keys])


def withdrawn_examples(store: Store) -> set[str]:
    """Return the keys of the examples of all removed models."""
    return {key for (key,) in store.db.execute("SELECT value FROM library, json_each(withdrawn)")}


def drop_unused_models(store: Store) -> None:
    """Free the room of the models that were kept only because they named events."""
    with store.housekeeping():
        store.db.execute(f"DELETE FROM library WHERE choice IS NULL AND NOT {_NAMES_RESULTS}")


def verified_counts(store: Store) -> dict[str, int]:
    """Count the events that people have verified, by the name that they gave."""
    query = """
        SELECT labels.name, count(*) FROM event_verdicts
        CROSS JOIN verdicts AS v ON v.id = verdict_id CROSS JOIN labels ON spelling = v.name
        CROSS JOIN events AS e ON e.id = event_id CROSS JOIN analyses AS a ON a.id = analysis_id
        WHERE kind = 'named' AND (is_current OR carried) GROUP BY 1 ORDER BY 1
    """
    return dict(store.db.execute(query).fetchall())
