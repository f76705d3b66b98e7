"""report.html: the whole survey in one file, with no scripts and nothing to fetch."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from edge_classify.errors import UserError
from edge_classify.export.activity import activities
from edge_classify.export.destination import refuse_records, replacing
from edge_classify.export.health import WIDE_ENOUGH_RATE, Health, read_health
from edge_classify.export.pages import render
from edge_classify.export.precision import DEFAULT_TARGET, label_precisions
from edge_classify.export.season import seasons
from edge_classify.export.sonogram import Sonogram, close_up, draw
from edge_classify.export.sound import event_sound
from edge_classify.export.summary import summarise_sites, total
from edge_classify.export.survey import Finds, Survey
from edge_classify.store.database import Store
from edge_classify.store.selection import UNVERIFIED, Selection, snapshot
from edge_classify.store.tallies import Tally, tallies
from edge_classify.store.verdicts import find_event

REPORT_NAME = "report.html"
_EXAMPLES_PER_LABEL = 3
_CANDIDATES_PER_LABEL = 20  # Some may have lost their sound.
_CAUTIONS = {
    "unverified": "Events that nobody has checked: {}. These are the model's guesses.",
    "unanalysed": "Recordings that could not be analysed: {}. See recorder health.",
    "undated": "Recordings with no date or a doubtful clock: {}. "
    "Their events are in the totals, but in no night or hour.",
    "narrow": f"Recordings made at under {WIDE_ENOUGH_RATE // 1000} kHz: {{}}. "
    "They hold nothing above half their rate, so their zeros say little of mice.",
    "verified_earlier": "Events verified under an earlier analysis that the current one misses: {}."
    " They are not in the counts, but their nights are not shown as zeros.",
}

Example = tuple[sqlite3.Row, Sonogram]


def write_report(store: Store, to: Path | None = None, precision: float = DEFAULT_TARGET) -> Path:
    """`precision` is the one for which thresholds are advised."""
    path = to or store.folder / REPORT_NAME
    refuse_records(store, path)
    with snapshot(store):
        counts = list(tallies(store, Selection()))
        survey = Survey.read(store, Selection(), counts)
        sites = summarise_sites(survey)
        whole = total(survey.labels, [site.total for site in sites])
        health = read_health(store)
        page = render(
            "report.html",
            written=datetime.now(UTC),
            labels=survey.labels,
            sites=sites,
            whole=whole,
            cautions=_cautions(whole.finds, health),
            dates=sorted({night for _, night in survey.efforts if night}),
            seasons={site.site: list(seasons(site)) for site in sites},
            activities=activities(store),
            examples=_best_examples(store, counts),
            health=health,
            precisions=label_precisions(store, precision),
        )
    with replacing(path) as file:
        file.write(page)
    return path


def _cautions(finds: Finds, health: Health) -> list[str]:
    """What a reader must know before quoting a number."""
    counts = {
        "unverified": finds.unverified,
        **{fault: health.total(fault) for fault in ("unanalysed", "undated", "narrow")},
        "verified_earlier": finds.verified_earlier,
    }
    return [_CAUTIONS[kind].format(f"{count:,}") for kind, count in counts.items() if count]


def _best_examples(store: Store, counts: list[Tally]) -> dict[str, list[Example]]:
    """Verified ones first, then by score. A tally names one event, so they come from far apart."""
    by_label = defaultdict(list)
    for tally in counts:
        if tally.final_label:
            rank = tally.verdict != UNVERIFIED, tally.best_score, tally.best_event_id
            by_label[tally.final_label].append(rank)
    return {
        label: list(islice(_drawn(store, by_label[label]), _EXAMPLES_PER_LABEL))
        for label in sorted(by_label)
    }


def _drawn(store: Store, ranks: list[tuple[bool, float, int]]) -> Iterator[Example]:
    for *_, event_id in heapq.nlargest(_CANDIDATES_PER_LABEL, ranks):
        event = find_event(store, event_id)
        try:
            sound = event_sound(store, event)
        except UserError:
            continue
        yield event, draw(close_up(sound, event), event, columns=300, rows=120)
