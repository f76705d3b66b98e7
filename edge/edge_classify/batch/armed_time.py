"""Storing the time in which Song Meters were armed, from the summaries on their cards.

Each span is stored as a recording without sound, so that a deployment sheet, an exclusion and a
merge treat it like a file.
"""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

from edge_classify.recorders.discovery import printable
from edge_classify.recorders.file_names import read_name
from edge_classify.recorders.sidecars import SummaryFile, find_summaries
from edge_classify.recorders.timekeeping import is_doubtful, survey_night
from edge_classify.recorders.wildlife_acoustics import MAKE, ArmedSpan
from edge_classify.store.connection import Store
from edge_classify.store.deployments import AssignmentReader, placement_of
from edge_classify.store.recordings import RunFiles, find_recording, recordings_with_ids
from edge_classify.store.records import Assignment, Recorded
from edge_classify.survey.placing import Placer

_DAY = timedelta(days=1)
_SHARED_WITH_FILES = (
    *("recorder", "source_name", "device", "sample_rate"),
    *("filter_low_hz", "filter_high_hz", "trigger_low_hz", "trigger_high_hz"),
)


def save_armed_time(store: Store, placer: Placer, files: RunFiles, paths: Sequence[Path]) -> None:
    """Call this once a run's files are stored, and before their places are settled."""
    for summary in find_summaries(paths):
        with suppress(OSError):  # Without its summary, a card's effort comes from its files.
            for span, nearest_id in _spans_with_nearest_file(summary, files):
                nearest = recordings_with_ids(store, [nearest_id]).get(nearest_id)
                armed = _as_recording(span, summary, nearest)
                arrival = placer.arrival(armed)
                if nearest and not find_recording(store, armed.fingerprint):
                    earlier = _earlier_assignments(store, nearest)
                    arrival = arrival._replace(assignments=[*arrival.assignments, *earlier])
                arrival.save(store)
                files.armed_fingerprints.add(armed.fingerprint)


def was_never_triggered(summary: SummaryFile) -> bool:
    """Tell whether a summary shows armed time, on sure dates, in which no file was saved."""
    log = summary.read()
    spans = list(log.armed_spans())
    return bool(spans) and not (log.has_ambiguous_dates or any(s.listed_files for s in spans))


def _spans_with_nearest_file(
    summary: SummaryFile, files: RunFiles
) -> Iterator[tuple[ArmedSpan, int]]:
    """Yield the spans that belong with this run's files. The id is 0 if the card has none."""
    starts, ids = _files_of(summary, files)
    if not starts:
        spans = summary.read().armed_spans() if was_never_triggered(summary) else ()
        yield from ((span, 0) for span in spans)
        return
    for span in _on_outings_with_files(summary.read().armed_spans(), {*map(survey_night, starts)}):
        after = bisect(starts, span.start)
        beside = range(max(after - 1, 0), min(after + 1, len(starts)))
        yield span, ids[min((abs(starts[each] - span.start), each) for each in beside)[1]]


def _files_of(summary: SummaryFile, files: RunFiles) -> tuple[list[datetime], list[int]]:
    """Return the starts and the ids of the recordings in and below a summary's folder."""
    below = files.timed_files(summary.found.path.parent)
    own = [each for each in below if summary.has_prefix(read_name(Path(each.path)).prefix)]
    starts = [datetime.fromisoformat(each.clock_time).replace(tzinfo=None) for each in own]
    return starts, [each.recording_id for each in own]


def _on_outings_with_files(
    spans: Iterable[ArmedSpan], nights_with_files: set[date]
) -> Iterator[ArmedSpan]:
    """Yield the spans of each unbroken run of nights from which the run has a file.

    A summary outlasts the files of earlier outings, which may have been somewhere else. So a night
    whose files have gone breaks the run, and is left out.
    """
    outings: list[dict[date, list[ArmedSpan]]] = [{}]
    for night, group in groupby(spans, lambda span: survey_night(span.start)):
        own = list(group)
        if night in nights_with_files or not any(span.listed_files for span in own):
            if night - _DAY not in outings[-1]:
                outings.append({})
            outings[-1][night] = own
    for outing in outings:
        if nights_with_files & outing.keys():
            yield from (span for own in outing.values() for span in own)


def _as_recording(span: ArmedSpan, summary: SummaryFile, nearest: Recorded | None) -> Recorded:
    """A summary states no serial, zone or settings. They are those of the nearest recording."""
    prefix, path, status = summary.prefix, summary.found.path, summary.found.path.stat()
    like = nearest or Recorded(
        fingerprint="", source="file", file="", recorder=prefix, source_name=prefix, device=MAKE
    )
    key = f"armed/{like.source_name}/{span.start.isoformat()}"
    latitude, longitude = span.position or like.position or (None, None)
    return replace(
        Recorded(
            fingerprint=blake2b(key.encode(errors="replace"), digest_size=16).hexdigest(),
            source="armed",
            clock_time=span.start.replace(
                tzinfo=like.clock_time.tzinfo if like.clock_time else None
            ),
            doubtful_clock=is_doubtful(span.start),
            latitude=latitude,
            longitude=longitude,
            duration_s=span.duration_s,
            triggered=True,
            listed_files=span.listed_files,
            scrubbed_files=span.scrubbed_files,
            file=summary.found.place,
            path=printable(str(path)),
            size_bytes=status.st_size,
            modified_at=status.st_mtime,
        ),
        **{name: getattr(like, name) for name in _SHARED_WITH_FILES},
    )


def _earlier_assignments(store: Store, nearest: Recorded) -> list[Assignment]:
    """Return what earlier runs decided of a recording's place, but for a sheet's dated rows."""
    if placement_of(store, nearest.id).provisional:
        return []
    assignments = AssignmentReader(store).of([nearest.id])[nearest.id]
    return [each for each in assignments if not (each.deployment.start or each.deployment.end)]
