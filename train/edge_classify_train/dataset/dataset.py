"""A whole library, cut into windows and split, with a list of all that was left out."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge_classify.detect.front_end import FrontEnd
from edge_classify.errors import UserError
from edge_classify_train.console import with_progress
from edge_classify_train.data.audio import skipping_bad_audio
from edge_classify_train.data.library import Entry, LeftOut, Library, first_reasons
from edge_classify_train.data.split import Shares, Split, split_entries, unseen_of
from edge_classify_train.dataset.cutting import Cut, cut
from edge_classify_train.dataset.example import Example

_NO_CALL = (
    "Nothing in it stands out from its background. If the sound never pauses, "
    "use a recipe with 'front_end: {level: peak}'."
)


@dataclass(frozen=True, slots=True)
class Dataset:
    front_end: FrontEnd
    labels: tuple[str, ...]
    negative_label: str | None
    split: Split
    train: Sequence[Example]
    validation: Sequence[Example]
    test: Sequence[Example]
    left_out: Sequence[LeftOut]
    fingerprint: str
    """Changes with any sample, label or side of the split."""


def read_dataset(
    library: Library, front_end: FrontEnd, shares: Shares, seed: int, folder: Path
) -> Dataset:
    """Memory holds only an index. The spectrograms go to one file in `folder`."""
    left_out = list(library.left_out)
    cuts = cut_all([*library.held_out, *library.entries], front_end, folder, left_out)
    learnable = [entry for entry in cuts if cuts[entry].examples and not entry.evaluate_only]
    faint = [entry for entry in cuts if not (entry.evaluate_only or cuts[entry].examples)]
    held_out = [entry for entry in cuts if entry.evaluate_only]
    split = split_entries(learnable, held_out, shares, seed)
    tested = set() if held_out else _faint_for_testing(faint, split, shares.test, seed)
    split = replace(split, test=(*split.test, *filter(tested.__contains__, faint)))
    left_out += [LeftOut(entry.path, _NO_CALL) for entry in faint if entry not in tested]
    left_out += unseen_of(learnable, held_out)[1]
    parts = split.train, split.validation, split.test
    train, validation, test = (
        [x for entry in part for x in cuts[entry].examples] for part in parts
    )
    # The split counts calls that gave no window too, so a class may have none left in training.
    labels = tuple(sorted({each.target for each in train if each.target}))
    if not labels:
        raise UserError(
            f"{library.source} has no calls to learn from: it needs a class other than noise, "
            f"in recordings that are not marked 'evaluate'.{first_reasons(left_out)}"
        )
    validation = [each for each in validation if each.target in (None, *labels)]
    digest = hashlib.sha256(front_end.model_dump_json().encode())
    for part in parts:
        for entry in part:
            digest.update(cuts[entry].digest + repr((entry.label, entry.calls)).encode())
        digest.update(repr([len(part), len({entry.group for entry in part})]).encode())
    negative = next((each.label for each in train if each.label and not each.target), None)
    return Dataset(
        front_end, labels, negative, split, train, validation, test, left_out, digest.hexdigest()
    )


def _faint_for_testing(faint: list[Entry], split: Split, share: float, seed: int) -> set[Entry]:
    """The test's share of the recordings in which no call was found. Without them it flatters."""
    groups = {entry.group for entry in split.test}
    used = groups | {entry.group for entry in (*split.train, *split.validation)}
    rng = np.random.default_rng(seed)
    groups |= {each for each in sorted({e.group for e in faint} - used) if rng.random() < share}
    labels = {label for entry in split.test for label in entry.labels}
    return {entry for entry in faint if entry.group in groups and entry.label in labels}


def cut_all(
    entries: Sequence[Entry], front_end: FrontEnd, folder: Path, left_out: list[LeftOut]
) -> dict[Entry, Cut]:
    """Cut each recording into windows. Copies, and what is unusable, are added to `left_out`."""
    cuts = {}
    cache = folder.resolve() / "spectrograms.f16"
    cache.unlink(missing_ok=True)
    for entry in with_progress("Reading", entries):
        with skipping_bad_audio(entry.path, left_out):
            result = cut(entry, front_end, cache)
            if count := result.missed_calls:
                reason = f"{count} of its calls lie outside the recorded time or band."
                left_out.append(LeftOut(entry.path, reason, partly=bool(result.examples)))
            if result.examples or not entry.calls:
                cuts[entry] = result
    _drop_duplicates(cuts, left_out)
    return cuts


def _drop_duplicates(cuts: dict[Entry, Cut], left_out: list[LeftOut]) -> None:
    """Keep the first of equal recordings. Held-out ones are cut first, so they are kept."""
    alike = defaultdict(list)
    for entry, result in cuts.items():
        alike[result.digest].append(entry)
    for first, *copies in alike.values():
        disputed = any(copy.labels != first.labels for copy in copies)
        for copy in copies:
            del cuts[copy]
            ending = ", under another label." if disputed else "."
            left_out.append(LeftOut(copy.path, f"It is the same sound as {first.path}{ending}"))
        if disputed:
            del cuts[first]
            left_out.append(LeftOut(first.path, "It has a copy under another label."))
