"""Importing a table, and taking an import back.

Only a table that we exported gives verdicts. Any other program's names are kept as suggestions,
whoever typed them: to a bat worker, a file with nothing but a mouse in it is "Noise".
"""

from collections.abc import Collection, Sequence
from hashlib import blake2b
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.importing.edits import import_verdicts
from edge_classify.importing.programs import Answer, OtherProgram, Placed, place_answers, program_of
from edge_classify.importing.table import is_our_table
from edge_classify.recorders.discovery import printable
from edge_classify.store import suggestions, verdicts
from edge_classify.store.connection import Store
from edge_classify.store.selection import Selection
from edge_classify.store.suggestions import Import, standing_imports
from edge_classify.user_table import Table, read_table
from edge_classify.wording import MOST_LISTED, counted, hint, listed

_SUFFIXES_IN_A_FOLDER = (".csv", ".tc")
_STOPS_A_ZERO = "Where a small mammal was named, the night gets no zero for it until it is checked."
_PROGRAMS = "the BTO Acoustic Pipeline, Kaleidoscope, Tadarida, batdetect2 or Raven"


def import_table(
    store: Store,
    path: Path,
    reviewer: str = "",
    *,
    site: str = "",
    overrule: bool = False,
    dry_run: bool = False,
) -> list[str]:
    """Import a table, or a folder of other programs' tables. Return the lines to show."""
    site = Selection(sites=(site,)).checked(store).sites[0] if site else ""
    answers: list[Answer] = []
    programs: set[str] = set()
    for file in _files_in(path):
        table = read_table(file, _is_header)
        if table and (program := _other_program(table.columns)):
            programs.add(program.name)
            answers += program.read(table)
        elif table and file == path:
            return _take_verdicts(store, table, reviewer, site, overrule, dry_run)
    if programs:
        return _take_suggestions(
            store, path, " and ".join(sorted(programs)), answers, site, dry_run
        )
    if path.is_dir():
        raise UserError(
            f"{path} holds no .csv or .tc table from {_PROGRAMS}. "
            "To take verdicts from an edited export, name that file."
        )
    raise UserError(
        f"{path} is not a table of verdicts, nor the results of {_PROGRAMS}. Verdicts need the "
        "column event_id, and verdict, final_label, Annotation or MANUAL ID. Edit a file that "
        f"{hint('edge-classify export wrote', 'you downloaded')} as csv, raven or kaleidoscope."
    )


def find_import(store: Store, path: Path) -> Import:
    """Find an import by its table's content or, if that has changed or gone, by its path."""
    standing, digest = standing_imports(store), _digest(path) if path.exists() else ""
    if suggestions.was_imported(store, digest):
        found = [each for each in standing if each.digest == digest]
    else:
        found = [each for each in standing if each.path == _whole_path(path)]
    if found:
        return found[0]
    others = f" These were: {listed(each.path for each in standing)}." if standing else ""
    raise UserError(f"{path} was not imported into {store.folder}, or was taken back.{others}")


def undo_import(store: Store, done: Import, *, dry_run: bool = False) -> list[str]:
    """Take back an import's suggestions or verdicts. Earlier and later verdicts are kept."""
    if not dry_run:
        with store.transaction():
            verdicts.undo(store, suggestions.withdraw_import(store, done.digest))
    what = counted(done.suggestions, "suggestion")
    if not done.program:
        what = f"its verdicts and notes ({done.verdicts:,})"
    return [f"{'Would take' if dry_run else 'Took'} back the import of {done.file}: {what}."]


def _is_header(columns: Collection[str]) -> bool:
    return is_our_table(columns) or program_of(columns) is not None


def _other_program(columns: Collection[str]) -> OtherProgram | None:
    """We write Kaleidoscope's and Raven's layouts too, but with columns of our own."""
    program = program_of(columns)
    may_be_ours = program is None or program.name in ("Kaleidoscope", "Raven")
    return None if may_be_ours and is_our_table(columns) else program


def _take_verdicts(
    store: Store, table: Table, reviewer: str, site: str, overrule: bool, dry_run: bool
) -> list[str]:
    with store.snapshot() if dry_run else store.transaction():
        lines, verdict_ids = import_verdicts(store, table, reviewer, site, overrule, dry_run)
        if verdict_ids:
            suggestions.save_import(
                store, _digest(table.path), _whole_path(table.path), "", verdict_ids
            )
    return lines


def _take_suggestions(
    store: Store, path: Path, program: str, answers: Sequence[Answer], site: str, dry_run: bool
) -> list[str]:
    with store.snapshot():
        placed = place_answers(store, answers, site)
    if answers and len(placed.unmatched) == len(answers):
        answer, reason = placed.unmatched[0]
        raise UserError(
            f"No row of {path} is about a recording or clip in {store.folder}. "
            f"{_where(answer, path).capitalize()}, {answer.heard.path}: {reason} "
            f"{hint('Check --out, and classify', 'Read')} the recordings "
            "before you import their names."
        )
    matched = len(answers) - len(placed.unmatched)
    lines = [
        *_left_over(placed, path),
        f"Rows of {path}, from {program}: {matched:,} {'would be ' * dry_run}taken as suggestions, "
        f"{len(placed.unmatched):,} not taken.",
    ]
    if dry_run or not placed.found:
        return lines
    digest = _digest(path)
    with store.transaction():
        suggestions.save_import(store, digest, _whole_path(path), program)
        suggestions.save_suggestions(store, digest, placed.found)
    reached = counted(suggestions.count_events_reached(store, digest), "event")
    lines.append(f"They are shown beside {reached}. No verdict or count has changed.")
    return lines + [_STOPS_A_ZERO] * any(said.names_a_small_mammal for _, said in placed.found)


def _left_over(placed: Placed, path: Path) -> list[str]:
    sections = {
        "Not matched to a recording or clip": [
            f"{_where(answer, path)}, {answer.heard.path}: {reason}"
            for answer, reason in placed.unmatched
        ],
        "Small mammals that were named where these results have none. Listen to them": [
            f"{_where(answer, path)}, {answer.heard.path} from {max(0, answer.heard.start_s):g} s: "
            f"{said}"
            for answer, said in placed.missed
        ],
    }
    lines = []
    for heading, entries in sections.items():
        if entries:
            lines += [f"{heading}:", *(f"  {entry}" for entry in entries[:MOST_LISTED])]
        if len(entries) > MOST_LISTED:
            lines.append(f"  and {len(entries) - MOST_LISTED:,} more")
    return lines


def _where(answer: Answer, path: Path) -> str:
    row = answer.row
    return f"line {row.line}" if row.path == path else f"line {row.line} of {row.path.name}"


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    tables = (each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES_IN_A_FOLDER)
    return sorted(each for each in tables if each.is_file() and not each.name.startswith("."))


def _whole_path(path: Path) -> str:
    return printable(str(path.resolve()))


def _digest(path: Path) -> str:
    digest = blake2b(digest_size=16)
    for file in _files_in(path):
        digest.update(file.read_bytes())
    return digest.hexdigest()
