"""The real recordings that may enter the bundled model."""

from collections.abc import Iterator

import numpy as np

from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify_train.data.audio import PowerStream, open_entry
from edge_classify_train.data.library import Entry, Library
from edge_classify_train.starter.bank import AUDIBLE, Clip
from edge_classify_train.starter.scenes import LABELS

_KINDS = (*LABELS, "noise", AUDIBLE)
_MOST_HOPS = 80  # More of one recording would add memory, and little variety.


def training_entries(library: Library, leave_out: tuple[str, ...]) -> list[Entry]:
    for entry in library.entries:
        if entry.columns.get("kind") not in _KINDS or not entry.columns.get("source"):
            raise UserError(
                f"{library.source}: {entry.path.name} lacks a source or a known kind. The starter "
                f"recipe needs a manifest with the columns source and kind ({', '.join(_KINDS)})."
            )
    if unknown := set(leave_out) - {entry.columns["source"] for entry in library.entries}:
        raise UserError(
            f"{library.source}: leave_out names sources that it does not train on "
            f"({', '.join(sorted(unknown))}). Spell them as the manifest does."
        )
    return [entry for entry in library.entries if entry.columns["source"] not in leave_out]


def read_clips(entries: list[Entry], front_end: FrontEnd) -> Iterator[Clip]:
    for entry in entries:
        stream = PowerStream(open_entry(entry), front_end, entry.channel)
        if hops := [hop.power for hop, _ in zip(stream, range(_MOST_HOPS), strict=False)]:
            own_calls = tuple(call for call in entry.calls if call.label == entry.label)
            yield Clip(entry.columns["kind"], entry.columns["source"], np.vstack(hops), own_calls)
