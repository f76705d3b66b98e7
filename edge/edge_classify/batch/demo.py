"""A small synthetic card from two triggered AudioMoths, to try the program on."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from shlex import quote
from subprocess import list2cmdline

import numpy as np
from numpy.random import Generator

from edge_classify.batch import demo_sounds
from edge_classify.batch.demo_sounds import SAMPLE_RATE, Sound
from edge_classify.batch.run import classify
from edge_classify.config.settings import Settings
from edge_classify.errors import UserError
from edge_classify.names import SMALL_MAMMAL
from edge_classify.recorders.audiomoth import skip_marker
from edge_classify.recorders.guano import guano_wav
from edge_classify.store.connection import DATABASE_NAME
from edge_classify.store.database import open_store
from edge_classify.store.recordings import recorder_ids
from edge_classify.store.selection import Selection
from edge_classify.survey.outcomes import Survey

_SECONDS = 3
# With this silence each file lasts two minutes, so a night has the five that a zero needs.
_SKIPPED_BLOCKS = 64 * 1785
_FIRST_DUSK = datetime(2025, 8, 18, 21, tzinfo=timezone(timedelta(hours=1)))
_HOURS_APART = 2.5
_RULE = (
    "Bats count on the model's word. A small mammal counts once you have verified it.\n"
    "A night that is 'to check' becomes 'detected' when you confirm one of its events,\n"
    "and 'not detected' when you reject them all."
)
_ANIMALS: dict[str, Callable[[Generator, float], Sound]] = {
    "mouse": demo_sounds.mouse_whistles,
    "bat": demo_sounds.bat_pass,
    "cricket": demo_sounds.bush_cricket,
}
# By site: the recorder, its position, and what it hears in each night's four recordings.
_SITES = {
    "synthetic-hedge": (
        "DE30000000000001",
        (50.9012, -3.1034),
        [
            ["cricket", "mouse", "", "bat"],
            ["bat", "cricket", "mouse", ""],
            ["cricket", "mouse", "mouse", ""],
        ],
    ),
    "synthetic-pond": (
        "DE30000000000002",
        (50.9047, -3.0988),
        [["bat", "bat", "", "bat"], ["bat", "", "", ""], ["bat", "cricket", "mouse", "bat"]],
    ),
}


def run_demo(out: Path) -> Iterator[str]:
    """Yield what to tell the user, as it happens."""
    card = out / "synthetic-card"
    _refuse_real_results(out)
    animals = Counter(animal for _, animal in write_card(card))
    yield (
        f"Wrote a synthetic AudioMoth card to {card}: no animal made these sounds.\n"
        f"{animals['mouse']} files imitate a mouse, {animals['bat']} a bat and "
        f"{animals['cricket']} a bush-cricket; {animals['']} are plain noise.\n"
    )
    sheet = card / "deployments.csv"
    rows = ["site,folder,timezone", *(f"{site},{site},Europe/London" for site in _SITES)]
    sheet.write_text("\n".join(rows) + "\n", encoding="utf-8")
    yield classify([card], Settings(out=out, deployments=sheet)).text
    yield _history(out)
    # After `uv run`, the program is not on the user's own PATH.
    program = "uv run edge-classify" if "UV_RUN_RECURSION_DEPTH" in os.environ else "edge-classify"
    yield f"\nNext: open the report, or run: {program} review --out {_quoted(str(out))}"


def _history(out: Path) -> str:
    """Show each night's outcome, and say how it came about."""
    with open_store(out) as store:
        survey = Survey(store, Selection())
    by_site = survey.nights_by_site()
    nights = sorted({night for own in by_site.values() for night in own if night})
    rows = [["", "", *map(str, nights)]] + [
        [label, site, *(survey.cell(site, night, label).outcome for night in nights)]
        for label in (SMALL_MAMMAL, "bat")
        for site in by_site
    ]
    table = ["  " + "".join(f"{cell:17}" for cell in row).rstrip() for row in rows]
    return "\n".join(["\nThe model proposes, and you decide:", *table, _RULE])


def _quoted(text: str) -> str:
    return list2cmdline([text]) if os.name == "nt" else quote(text)


def _refuse_real_results(out: Path) -> None:
    if not (out / DATABASE_NAME).exists():
        return
    with open_store(out) as store:
        seen = recorder_ids(store)
    if seen - {recorder for recorder, _, _ in _SITES.values()}:
        raise UserError(
            f"{out} holds real results, which synthetic ones must not join. Choose another --out."
        )


def write_card(card: Path) -> Iterator[tuple[Path, str]]:
    """Write the same files every time, yielding each with the animal in it, if any."""
    rng = np.random.default_rng(0)
    for site, (recorder, position, nights) in _SITES.items():
        (card / site).mkdir(parents=True, exist_ok=True)
        for night, animals in enumerate(nights):
            for turn, animal in enumerate(animals):
                start = _FIRST_DUSK + timedelta(days=night, hours=_HOURS_APART * turn)
                sound = demo_sounds.background(rng, _SECONDS)
                if animal:
                    sound += _ANIMALS[animal](rng, _SECONDS)
                comment = (
                    f"Recorded at {start:%H:%M:%S %d/%m/%Y} (UTC+1) by AudioMoth {recorder} at "
                    f"medium gain while battery was {4.6 - 0.1 * night:.1f}V and temperature was "
                    f"{17.5 - 1.6 * turn + rng.normal(0, 0.5):.1f}C. "
                    "Amplitude threshold was 2% with 0s minimum trigger duration."
                )
                fields = {"Timestamp": start, "Loc Position": position, "Note": "Synthetic sound"}
                samples = np.append(
                    (sound * 32767).round().astype(np.int16), skip_marker(_SKIPPED_BLOCKS)
                )
                path = card / site / f"{start:%Y%m%d_%H%M%S}.WAV"
                path.write_bytes(guano_wav(samples, SAMPLE_RATE, fields, comment))
                yield path, animal
