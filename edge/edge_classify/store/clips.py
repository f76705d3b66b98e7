"""Clips: the sound of each event, kept so that it can be reviewed without the card.

Files are written first and their rows committed after, so the database is locked only briefly and
never names a clip that is not there.

When clips need room, those of superseded analyses go first. Then the label that takes the most room
loses its lowest score, again and again, so that rare labels stay whole. Reviewed clips go last.
"""

import errno
import heapq
import json
import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from edge_classify.config.settings import ClipSettings
from edge_classify.detect.events import Event
from edge_classify.sound.event_sound import ClipOrigin, Sound, clip_path, clip_wav, write_clip_file
from edge_classify.store.connection import DATABASE_NAME, Store, among
from edge_classify.store.records import Detection

_REVIEWED = """(
    clips.event_id IN (SELECT event_id FROM event_verdicts) OR EXISTS (
        SELECT 1 FROM shared_clips JOIN event_verdicts USING (event_id)
        WHERE owner_id = clips.event_id
    )
)"""
_SPARE_BYTES = 50_000_000


class Claim(NamedTuple):
    """A clip's claim to room, whether it is stored or only proposed."""

    file: str
    label: str
    score: float
    size_bytes: int
    superseded: bool = False
    reviewed: bool = False


@dataclass(frozen=True, slots=True)
class NewClip:
    """A clip to be stored. `cut` reads its sound, and is called only if the clip finds room."""

    claim: Claim
    recording: ClipOrigin
    event: Event
    cut: Callable[[], Sound]
    more_fields: Mapping[str, object] | None = None


@dataclass(frozen=True, slots=True)
class WrittenClip:
    claim: Claim
    offset_s: float


def claim_for(
    recording: ClipOrigin, analysis: object, detection: Detection, size_bytes: int
) -> Claim:
    """Name a clip by its label and time. `analysis` is whatever tells one analysis from another."""
    event = detection.event
    time = recording.time_at(event.offset_s)
    identity = repr((recording.fingerprint, analysis, detection)).encode()
    name = f"{time:%Y%m%d_%H%M%S}" if time else "undated"
    folder = re.sub(r"[^\w-]", "_", event.label)[:60] or "_"
    file = f"clips/{folder}/{name}_{blake2b(identity, digest_size=8).hexdigest()}.wav"
    return Claim(file, event.label, event.score, size_bytes)


@contextmanager
def writing_clips(
    store: Store, writer: str, claims: Sequence[Claim], cap: int, replacing: int | None = None
) -> Iterator[list[int]]:
    """Yield the indexes of the claims worth writing. Any that are then not attached are deleted.

    Only one process at a time may write under the name `writer`.
    """
    if claims:
        delete_loose_clips(store, writer)  # Their room may be needed.
    losers = beyond_cap(store, cap, claims, replacing) if claims else set()
    wanted = [index for index, claim in enumerate(claims) if claim.file not in losers]
    if wanted:
        with store.housekeeping():
            store.db.executemany(
                "INSERT OR REPLACE INTO loose_clips VALUES (?, ?)",
                [(claims[index].file, writer) for index in wanted],
            )
    try:
        yield wanted
    finally:
        delete_loose_clips(store, writer)


def write_clip(
    store: Store, claim: Claim, offset_s: float, *wav: bytes | memoryview
) -> WrittenClip:
    size_bytes = write_clip_file(clip_path(store.folder, claim.file), wav)
    return WrittenClip(claim._replace(size_bytes=size_bytes), offset_s)


@contextmanager
def writing_new_clips(
    store: Store, writer: str, clips: Sequence[NewClip], cap: int, replacing: int | None = None
) -> Iterator[tuple[dict[int, WrittenClip], bool]]:
    """Write the clips that find room. Yield them by index, and whether the disk refused any.

    A clip that has not been attached by the end of the block is deleted.
    """
    with writing_clips(store, writer, [clip.claim for clip in clips], cap, replacing) as wanted:
        written = {}
        for index in wanted:
            with unless_disk_is_full():
                written[index] = _cut_and_write(store, clips[index])
        yield written, len(written) < len(wanted)


def _cut_and_write(store: Store, clip: NewClip) -> WrittenClip:
    """Write one clip, and let go of its sound before the next is cut."""
    sound = clip.cut()
    wav = clip_wav(sound, clip.event, clip.recording, clip.more_fields)
    return write_clip(store, clip.claim, sound.offset_s, *wav)


@contextmanager
def unless_disk_is_full() -> Iterator[None]:
    """Do without a clip, if another program has just taken the room or a quota is reached."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        Path(error.filename).unlink(missing_ok=True)


def share_clips(store: Store, events_and_owners: Iterable[tuple[int, int]]) -> None:
    """Give events the clips of others, where those still have one."""
    query = "INSERT OR IGNORE INTO shared_clips SELECT ?, event_id FROM clips WHERE event_id = ?"
    with store.transaction():
        store.db.executemany(query, events_and_owners)


def attach_clips(store: Store, clips_by_event: dict[int, WrittenClip], cap: int) -> None:
    """Give events their clips, and make room for them."""
    with store.transaction():
        for event_id, clip in clips_by_event.items():
            file, label, score, size_bytes, superseded, _ = clip.claim
            store.db.execute(
                "INSERT INTO clips VALUES (?, ?, ?, ?, ?, ?, ?)",
                [event_id, file, clip.offset_s, size_bytes, label, score, superseded],
            )
        store.db.executemany("DELETE FROM clips WHERE file = ?", zip(beyond_cap(store, cap)))


def delete_loose_clips(store: Store, writer: str) -> None:
    """Delete the files that the cap let go, and any that this writer began and never attached."""
    if store.db.in_transaction:
        return  # It may yet be rolled back. The next call will find them.
    loose = store.db.execute(
        "SELECT file, event_id FROM loose_clips LEFT JOIN clips USING (file)"
        " WHERE writer IS NULL OR writer = ?",
        [writer],
    ).fetchall()
    for file, event_id in loose:
        if event_id is None:
            with suppress(FileNotFoundError, NotADirectoryError):
                clip_path(store.folder, file).unlink()
    if loose:
        with store.housekeeping():
            store.db.executemany("DELETE FROM loose_clips WHERE file = :file", map(dict, loose))


def rank_clips(store: Store, analysis_ids: Sequence[int]) -> None:
    """Bring the columns by which these analyses' clips are ranked into line with their events."""
    with store.transaction():
        store.db.execute(
            f"""
            UPDATE clips SET label = owner.label, superseded = owner.superseded
            FROM (
                SELECT e.id, coalesce(species, e.label) AS label, NOT is_current AS superseded
                FROM analyses AS a JOIN events AS e ON analysis_id = a.id
                LEFT JOIN namings AS n
                    ON n.event_id = e.id AND n.naming_model_id = a.naming_model_id
                WHERE a.id {among()}
            ) AS owner
            WHERE owner.id = event_id
              AND (clips.label, clips.superseded) != (owner.label, owner.superseded)
            """,
            [json.dumps(analysis_ids)],
        )


def cap_bytes(store: Store, settings: ClipSettings) -> int:
    """A run that sets no cap never shrinks a collection that was made under a larger one."""
    if "max_gb" in settings.model_fields_set:
        return settings.max_bytes
    return max(settings.max_bytes, _bytes_by_label(store).total())


def cap_within_disk(
    store: Store, cap: int, proposed: Sequence[Claim], replacing: int | None = None
) -> int:
    """Return the cap, lowered if the proposed clips would leave too little room for the results.

    The clips that give way to them are then dropped at once. Reviewed ones never are.
    """
    stored, room = _bytes_by_label(store).total(), _room_on_disk(store)
    if sum(claim.size_bytes for claim in proposed) <= room or stored + room >= 2 * cap:
        return cap
    query = f"SELECT total(size_bytes) FROM clips WHERE {_REVIEWED}"
    cap = min(cap, max(stored + room, int(store.db.execute(query).fetchone()[0])))
    losers = beyond_cap(store, cap, proposed, replacing)
    with store.transaction():
        store.db.executemany("DELETE FROM clips WHERE file = ?", zip(losers))
    return cap


def beyond_free_room(store: Store, cap: int, proposed: Sequence[Claim]) -> set[str]:
    """Return the proposed files that the cap or the disk cannot take if every stored clip stays."""
    cap = min(cap, _bytes_by_label(store).total() + _room_on_disk(store))
    return beyond_cap(store, cap, proposed, only={claim.file for claim in proposed})


def _room_on_disk(store: Store) -> int:
    disk = shutil.disk_usage(store.folder)
    # The tables are about as large as the database, and stand twice while they are replaced.
    database_bytes = sum(path.stat().st_size for path in store.folder.glob(f"{DATABASE_NAME}*"))
    return disk.free - min(_SPARE_BYTES, disk.total // 4) - 2 * database_bytes


def beyond_cap(
    store: Store,
    cap: int,
    proposed: Sequence[Claim] = (),
    replacing: int | None = None,
    only: set[str] | None = None,
) -> set[str]:
    """Return the files that have to go, chosen only from `only` if that is given.

    The proposed clips are to supersede the analysis `replacing`.
    """
    sizes = _bytes_by_label(store)
    for claim in proposed:
        sizes[claim.label] += claim.size_bytes
    losers: set[str] = set()
    excess = sizes.total() - cap
    claims = _weakest_first(store, proposed, replacing, sizes)
    while excess > 0 and (loser := next(claims, None)):
        if loser.file not in losers and (only is None or loser.file in only):
            losers.add(loser.file)
            sizes[loser.label] -= loser.size_bytes
            excess -= loser.size_bytes
    return losers


def _weakest_first(
    store: Store, proposed: Sequence[Claim], replacing: int | None, sizes: Counter[str]
) -> Iterator[Claim]:
    """Yield claims in the order in which they give way. The caller keeps `sizes` up to date."""
    yield from (claim for claim in proposed if claim.superseded and not claim.reviewed)
    yield from _stored(store, f"superseded = 1 AND NOT {_REVIEWED}")
    of_analysis = "event_id IN (SELECT id FROM events WHERE analysis_id = ?)"
    yield from _stored(store, f"{of_analysis} AND NOT {_REVIEWED}", replacing)

    # Of equal scores the newcomer loses, which saves writing it.
    newcomers = defaultdict(list)
    for claim in reversed(sorted(proposed, key=_score, reverse=True)):  # noqa: C413 (ties turn too)
        newcomers[claim.label, claim.reviewed].append(claim)
    for reviewed, condition in enumerate([f"superseded = 0 AND NOT {_REVIEWED}", _REVIEWED]):
        queues = {
            label: heapq.merge(
                newcomers[label, bool(reviewed)],
                _stored(store, f"label = ? AND {condition} ORDER BY score, event_id DESC", label),
                key=_score,
            )
            for label in sorted(sizes)
        }
        while queues:
            largest = max(queues, key=sizes.__getitem__)
            if weakest := next(queues[largest], None):
                yield weakest
            else:
                del queues[largest]


def _stored(store: Store, condition: str, *values: object) -> Iterator[Claim]:
    query = f"SELECT file, label, score, size_bytes FROM clips WHERE {condition}"
    cursor = store.db.execute(query, values)
    try:
        yield from (Claim(*row) for row in cursor)
    finally:
        cursor.close()  # A half-read cursor would pin the connection to an old snapshot.


def _bytes_by_label(store: Store) -> Counter[str]:
    return Counter(dict(store.db.execute("SELECT label, size_bytes FROM clip_totals")))


def _score(claim: Claim) -> float:
    return claim.score
