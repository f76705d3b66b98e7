"""Taking the names in other programs' tables: BTO, Kaleidoscope, Tadarida, batdetect2 and Raven.

A table is known by a few of its columns, so a user may add or remove others. A row may name one of
our clips, a recording, or a piece that the program cut from a recording.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

from edge_classify.errors import UserError
from edge_classify.export.sound_formats import CLIP_TAG_DIGITS
from edge_classify.importing.table import (
    NamedRecordings,
    Unclear,
    path_parts,
    raven_place,
    shared_folders,
)
from edge_classify.names import SMALL_MAMMAL, group_of
from edge_classify.recorders.facts import label, species_list
from edge_classify.sound.box import Box
from edge_classify.sound.event_sound import MARGIN_S
from edge_classify.store.connection import Store
from edge_classify.store.records import EventRow, RecordingRow
from edge_classify.store.selection import (
    events_in_clips,
    events_of_recording,
    find_event,
    ids_by_public_id,
)
from edge_classify.store.suggestions import Reach, SuggestedSpan, Suggestion, has_no_gaps
from edge_classify.user_dates import parse_time
from edge_classify.user_table import Row, Table, column_key

_BTO_PART_S = 5
# Tadarida gives only the median frequency of a sound's calls.
_TADARIDA_SPREAD_HZ = 3000
# Mussp is short for the French "musaraigne", and would be taken for the genus Mus.
_TADARIDA_NAMES = {"mussp": "shrew", "piaf": "bird"}
_RAVEN_NAME_COLUMNS = ("annotation", "species", "common_name")
_DAY_S = 86_400
NAMED_TIME = re.compile(r"(?<!\d)(\d{4})(\d\d)(\d\d)_(\d\d)(\d\d)(\d\d)(?!\d)")

# These are looked for anywhere in a name, as the BTO and its tools add to both ends of it.
_EXPORTED_CLIP = re.compile(rf"(?<=_)[0-9a-f]{{{CLIP_TAG_DIGITS}}}(?![0-9a-z])")
_STORED_CLIP = re.compile(r"(?:\d{8}_\d{6}|undated)_[0-9a-f]{16}")
# The BTO puts a time and a position before a name, and Vigie-Chiro its square and pass.
_ADDED_PREFIX = re.compile(
    r"^(?:\d{8}_\d{6}-\([-+~\d]+\)-|c[ai]r\d+-\d{4}-pass\d+-[a-z]+\d+-(?:chiro_)?)"
)
_PIECE_ENDING = re.compile(r"_(\d{3})")
_CHANNEL_TAG = re.compile(r"_(?:[01]|0\+1)_$")


@dataclass(frozen=True, slots=True)
class Heard:
    """The part of a file to which a program gave a name, by default all of it."""

    path: str
    start_s: float = 0
    end_s: float = math.inf
    low_hz: float = 0
    high_hz: float = math.inf
    as_stored: bool = False
    """Whether any time expansion is still in these times and frequencies, as in an editor."""


class Answer(NamedTuple):
    row: Row
    heard: Heard
    suggestions: list[Suggestion]


class OtherProgram(NamedTuple):
    name: str
    needs: set[str]
    needs_one_of: Collection[str]
    read: Callable[[Table], Iterator[Answer]]


def program_of(columns: Collection[str]) -> OtherProgram | None:
    """Return the program that writes a table with these columns."""
    for program in _PROGRAMS:
        if program.needs <= {*columns} and any(each in columns for each in program.needs_one_of):
            return program
    return None


def named_time(match: re.Match[str]) -> datetime | None:
    """Return the time in a match of `NAMED_TIME`, if there is such a time."""
    year, month, day, hour, minute, second = map(int, match.groups())
    try:
        return datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None


def _read_bto(table: Table) -> Iterator[Answer]:
    """Read the layouts of 19 and 20 columns from the BTO's servers, or its offline one of 14."""
    counts_from_0 = any(row.number("original_file_part") == 0 for row in table.rows)
    for row in table.rows:
        path = row.text("original_file_name") or _joined(row, "upload_directory", "filename")
        name = _text(row, "scientific_name", "english_name", "species")
        if _text(row, "species").casefold() == "no id":
            name = "NoID"
        remark = "; ".join(filter(None, [_text(row, "call_type"), _text(row, "warnings")]))
        score = _score(row, table.first_of(["probability", "score"]))
        said = [Suggestion(name, "BTO", score, remark=remark)] if name else []
        yield Answer(row, Heard(path, *_bto_part_s(row, path, counts_from_0)), said)


def _bto_part_s(row: Row, path: str, counts_from_0: bool) -> tuple[float, float]:
    """Return the span of the part of a long file that a row is about.

    The BTO does not say whether it counts parts from 0 or 1. If neither the table's other rows nor
    this row's time show which, the span covers both readings.
    """
    if (part := row.number("original_file_part")) is None:
        return 0, math.inf
    starts_s = [part * _BTO_PART_S] if counts_from_0 else [(part - n) * _BTO_PART_S for n in (1, 0)]
    named, clock = NAMED_TIME.search(path), parse_time(row.text("time"))
    if named and clock and (start := named_time(named)):
        later_s = (datetime.combine(start, clock.replace(tzinfo=None)) - start).total_seconds()
        starts_s = [each for each in starts_s if each == later_s % _DAY_S] or starts_s
    return starts_s[0], starts_s[-1] + _BTO_PART_S


def _read_kaleidoscope(table: Table) -> Iterator[Answer]:
    for row in table.rows:
        start_s = row.number("offset") or 0
        end_s = start_s + (row.number("duration") or math.inf)
        auto_id, score = _text(row, "auto_id"), _score(row, "match_ratio")
        said = [Suggestion(auto_id, "Kaleidoscope", score or None)] if auto_id else []
        said += [
            Suggestion(name, "Kaleidoscope manual ID")
            for name in species_list(_text(row, "manual_id"))
        ]
        yield Answer(row, Heard(_joined(row, "indir", "folder", "in_file"), start_s, end_s), said)


def _read_tadarida(table: Table) -> Iterator[Answer]:
    """Read a .tc file. It has a column of scores for each species, and newer ones name the best."""
    species = [] if "spmaxf2" in table.columns else _score_columns(table)
    for row in table.rows:
        scores = {code.capitalize(): _score(row, code) or 0 for code in species}
        code = _text(row, "spmaxf2") or max(scores, key=scores.__getitem__, default="")
        score = _score(row, "successprob") or _score(row, column_key(code))
        heard = _tadarida_sound(row, "group_1", "tstart", "tend", "freqm")
        yield Answer(row, heard, _tadarida_name(code, "Tadarida", score))


def _score_columns(table: Table) -> list[str]:
    first, end = table.columns.index("group_1") + 1, table.columns.index("freqm")
    if first >= end:
        raise UserError(
            f"{table.path} has no species between its columns Group.1 and FreqM. "
            "Import the table as Tadarida wrote it."
        )
    return table.columns[first:end]


def _read_vigie_chiro(table: Table) -> Iterator[Answer]:
    """Read Tadarida's names as Vigie-Chiro gives them, with those of the people who checked."""
    for row in table.rows:
        score = _score(row, "tadarida_probabilite")
        said = [
            *_tadarida_name(_text(row, "tadarida_taxon"), "Tadarida", score),
            *_tadarida_name(_text(row, "observateur_taxon"), "Vigie-Chiro observer"),
            *_tadarida_name(_text(row, "validateur_taxon"), "Vigie-Chiro validator"),
        ]
        columns = "nom_du_fichier", "temps_debut", "temps_fin", "frequence_mediane"
        yield Answer(row, _tadarida_sound(row, *columns), said)


def _tadarida_name(code: str, source: str, score: float | None = None) -> list[Suggestion]:
    name = _TADARIDA_NAMES.get(code.casefold(), code)
    return [Suggestion(name, source, score, Reach.SOUND)] if name else []


def _tadarida_sound(row: Row, file: str, start: str, end: str, median_khz: str) -> Heard:
    """Tadarida rounds its times to a tenth of a second, so each is moved out by half of that."""
    start_s, end_s, khz = map(row.number, (start, end, median_khz))
    return Heard(
        row.text(file),
        start_s=(start_s or 0) - 0.05,
        end_s=math.inf if end_s is None else end_s + 0.05,
        low_hz=1000 * khz - _TADARIDA_SPREAD_HZ if khz else 0,
        high_hz=1000 * khz + _TADARIDA_SPREAD_HZ if khz else math.inf,
    )


def _read_batdetect2(table: Table) -> Iterator[Answer]:
    """Read a row for each call. The table of x.wav is called x.wav.csv."""
    own_path = str(table.path.resolve().with_suffix(""))
    for row in table.rows:
        heard = Heard(
            row.text("file_name") or own_path,
            start_s=row.number("start_time") or 0,
            end_s=row.number("end_time") or math.inf,
            low_hz=row.number("low_freq") or 0,
            high_hz=row.number("high_freq") or math.inf,
        )
        name, score = _text(row, "class"), _score(row, "class_prob")
        yield Answer(row, heard, [Suggestion(name, "batdetect2", score, Reach.SOUND)] * bool(name))


def _read_raven(table: Table) -> Iterator[Answer]:
    for row in table.rows:
        place = raven_place(row)
        start_s = place.start_s or 0
        heard = Heard(
            place.path,
            start_s=start_s,
            end_s=start_s + (place.duration_s or math.inf),
            low_hz=place.low_hz or 0,
            high_hz=place.high_hz or math.inf,
            as_stored=True,
        )
        name, score = _text(row, *_RAVEN_NAME_COLUMNS), _score(row, "confidence")
        yield Answer(row, heard, [Suggestion(name, "Raven table", score, Reach.SOUND)] * bool(name))


def _text(row: Row, *columns: str) -> str:
    """Return the first of these cells that is filled. Vigie-Chiro quotes an empty cell twice."""
    cells = (label(row.name(column).strip('"')) for column in columns)
    return next((cell for cell in cells if cell and cell != "null"), "")


def _joined(row: Row, *columns: str) -> str:
    return "/".join(filter(None, map(row.text, columns)))


def _score(row: Row, column: str | None) -> float | None:
    score = row.number(column)
    if score is not None and not 0 <= score <= 1:
        raise row.error(
            f"'{row.text(column)}' under '{column}' is not a score from 0 to 1. A spreadsheet may "
            "have changed it: import the table as the program wrote it."
        )
    return score


_BTO_NAME_COLUMNS = ("scientific_name", "english_name", "species")
_PROGRAMS = [
    OtherProgram("BTO", {"original_file_name"}, _BTO_NAME_COLUMNS, _read_bto),
    OtherProgram("BTO", {"filename", "probability"}, _BTO_NAME_COLUMNS, _read_bto),
    OtherProgram("Tadarida", {"group_1", "tstart"}, ["freqm", "spmaxf2"], _read_tadarida),
    OtherProgram("Tadarida", {"nom_du_fichier"}, ["tadarida_taxon"], _read_vigie_chiro),
    OtherProgram(
        "batdetect2", {"start_time", "class"}, ["class_prob", "det_prob"], _read_batdetect2
    ),
    OtherProgram("Kaleidoscope", {"in_file"}, ["auto_id", "manual_id"], _read_kaleidoscope),
    OtherProgram("Raven", {"begin_time_s"}, _RAVEN_NAME_COLUMNS, _read_raven),
]


class Placed(NamedTuple):
    """What became of the rows of other programs' tables."""

    found: list[tuple[SuggestedSpan, Suggestion]]
    unmatched: list[tuple[Answer, str]]
    """Rows about no sound of these results, each with the reason."""
    missed: list[tuple[Answer, Suggestion]]
    """Names of small mammals that were given where these results have none."""


class _Clip(NamedTuple):
    """An event in a clip that begins `offset_s` into the event's recording."""

    event: EventRow
    offset_s: float

    def spans(self, heard: Heard) -> list[SuggestedSpan]:
        """Return the event's own span, unless the name was for another sound in its clip."""
        event = self.event
        start_s, duration_s = self.offset_s + heard.start_s, heard.end_s - heard.start_s
        if not Box.of(event).overlaps(Box(start_s, duration_s, heard.low_hz, heard.high_hz)):
            return []
        end_s = event.stored_offset_s + event.stored_duration_s
        band = event.low_hz, event.high_hz
        return [
            SuggestedSpan(
                event.recording_id, event.stored_offset_s, end_s, *band, event.detected_as
            )
        ]


class _Piece(NamedTuple):
    """A recording from `offset_s` on."""

    recording: RecordingRow
    offset_s: float = 0

    def spans(self, heard: Heard) -> list[SuggestedSpan]:
        slowed = self.recording.time_expansion
        seconds, hertz = (1, slowed) if heard.as_stored else (slowed, 1)
        start_s = self.offset_s * slowed + heard.start_s * seconds
        end_s = self.offset_s * slowed + heard.end_s * seconds
        return [
            SuggestedSpan(
                self.recording.id, start_s, end_s, heard.low_hz * hertz, heard.high_hz * hertz
            )
        ]


def place_answers(store: Store, answers: Sequence[Answer], site: str) -> Placed:
    """Find each row's span. `site` says where the recordings are, if several share a name."""
    sounds = _Sounds(store, {answer.heard.path for answer in answers}, site)
    events_of = lru_cache(64)(partial(events_of_recording, store))
    placed = Placed([], [], [])
    for answer in answers:
        try:
            files = sounds.in_file(answer.heard.path)
        except Unclear as reason:
            placed.unmatched.append((answer, str(reason)))
            continue
        spans = [span for file in files for span in file.spans(answer.heard)]
        for said in answer.suggestions:
            if said.reach == Reach.FILE and isinstance(files[0], _Clip):
                said = said._replace(reach=Reach.CLIP)
            placed.found.extend((span, said) for span in spans)
            if said.names_a_small_mammal and not _holds_a_small_mammal(spans, events_of):
                placed.missed.append((answer, said))
    return placed


def _holds_a_small_mammal(
    spans: Iterable[SuggestedSpan], events_of: Callable[[int], list[EventRow]]
) -> bool:
    return any(
        Box(span.start_s, span.end_s - span.start_s, span.low_hz, span.high_hz).overlaps(
            Box(event.stored_offset_s, event.stored_duration_s, event.low_hz, event.high_hz)
        )
        for span in spans
        for event in events_of(span.recording_id)
        if SMALL_MAMMAL in (group_of(event.detected_as), group_of(event.shown_label))
    )


class _Sounds:
    """The clips and recordings of the results, by the names that a table has for them."""

    def __init__(self, store: Store, paths: set[str], site: str) -> None:
        self._store = store
        self._recordings = NamedRecordings(store, site)
        self._folders_by_stem: dict[str, set[tuple[str, ...]]] = defaultdict(set)
        for stem, *folders in map(path_parts, paths):
            self._folders_by_stem[stem].add(tuple(folders))
        stems = list(self._folders_by_stem)
        tags = {tag for stem in stems for tag in _EXPORTED_CLIP.findall(stem)}
        self._tagged = ids_by_public_id(store, tags, CLIP_TAG_DIGITS) if tags else {}
        clips = {clip for stem in stems for clip in _STORED_CLIP.findall(stem)}
        self._in_stored_clip = events_in_clips(store, clips) if clips else {}
        self.in_file = lru_cache(64)(self._in_file)

    def _choose(self, named: list[RecordingRow], stem: str, folders: list[str]) -> RecordingRow:
        """Recorders on one schedule give their files one name, so only the likest folder counts."""
        recording = self._recordings.choose(named, folders)
        path = recording.path or recording.file
        others = self._folders_by_stem[stem] - {tuple(folders)}
        if any(shared_folders(list(x), path) >= shared_folders(folders, path) for x in others):
            raise Unclear("The table has this name in several folders, and it may be another's.")
        return recording

    def _in_file(self, path: str) -> Sequence[_Clip | _Piece]:
        stem, *folders = path_parts(path)
        if not stem:
            raise Unclear("It names no file.")
        for name in stem, _ADDED_PREFIX.sub("", stem):
            if named := self._recordings.by_stem.get(name):
                return [_Piece(self._choose(named, stem, folders))]
        for tag in _EXPORTED_CLIP.findall(stem):
            if tag in self._tagged:
                event = find_event(self._store, self._tagged[tag])
                earliest_s = event.clip_offset_s if event.clip else 0
                return [_Clip(event, max(earliest_s, event.offset_s - MARGIN_S))]
        for clip in _STORED_CLIP.findall(stem):
            if events := self._in_stored_clip.get(clip):
                # The clip was chosen for the label of its folder, which is its first event's.
                own = [each for each in events if each.detected_as == events[0].detected_as]
                return [_Clip(event, event.clip_offset_s) for event in own]
        return [self._piece(stem, folders)]

    def _piece(self, stem: str, folders: list[str]) -> _Piece:
        """Find the recording of a piece, which is named like it but for a later time."""
        pieces = {}
        if (name := _timed_name(_ADDED_PREFIX.sub("", stem))) and name.is_piece:
            for hour in range(name.hour - self._most_hours, name.hour + 1):
                for start, recording in self._timed.get((name.prefix, hour), ()):
                    offset_s = (name.start - start).total_seconds()
                    if 0 <= offset_s < (recording.duration_s or 0):
                        pieces[recording] = offset_s
        if not pieces:
            raise Unclear("These results hold no recording or clip of its name.")
        recording = self._choose(list(pieces), stem, folders)
        if not has_no_gaps(recording):
            raise Unclear("It is a piece of a triggered file. Give the program the file itself.")
        return _Piece(recording, pieces[recording])

    @cached_property
    def _timed(self) -> dict[tuple[str, int], list[tuple[datetime, RecordingRow]]]:
        """The recordings with a time in their name, by what stands before it and by its hour."""
        timed: dict[tuple[str, int], list[tuple[datetime, RecordingRow]]] = defaultdict(list)
        for stem, recordings in self._recordings.by_stem.items():
            if name := _timed_name(_ADDED_PREFIX.sub("", stem)):
                timed[name.prefix, name.hour] += [(name.start, each) for each in recordings]
        return timed

    @cached_property
    def _most_hours(self) -> int:
        lengths_s = (each.duration_s or 0 for own in self._timed.values() for _, each in own)
        return math.ceil(max(lengths_s, default=0) / 3600)


class _TimedName(NamedTuple):
    prefix: str
    start: datetime
    is_piece: bool

    @property
    def hour(self) -> int:
        return 24 * self.start.toordinal() + self.start.hour


def _timed_name(stem: str) -> _TimedName | None:
    """Read a name such as SM4_0_20240903_223005_250. Kaleidoscope adds channel and milliseconds."""
    match = NAMED_TIME.search(stem)
    if not (match and (start := named_time(match))):
        return None
    if ending := _PIECE_ENDING.fullmatch(stem, match.end()):
        start = start.replace(microsecond=1000 * int(ending[1]))
    prefix = _CHANNEL_TAG.sub("", f"_{stem[: match.start()]}").strip("_")
    return _TimedName(prefix, start, bool(ending))
