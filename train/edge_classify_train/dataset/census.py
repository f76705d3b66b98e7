"""What a library holds of each class, and how far its test can be trusted."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.table import Table
from rich.text import Text

from edge_classify.names import is_negative
from edge_classify_train.console import console, show_left_out
from edge_classify_train.data.library import Entry, LeftOut
from edge_classify_train.data.split import Split, examples_in

_ENOUGH_TO_LEARN, _ENOUGH_TO_TEST = 3, 10
_UNVALIDATED = "No group to spare for validation, so its own calls do not set the threshold"
_UNTESTED = "Not tested, as no group is held out (add other animals or sites)"


class _Count(NamedTuple):
    examples: int
    recordings: int
    groups: int


@dataclass(frozen=True, slots=True)
class Census:
    HEADINGS = ("Class", "Training", "Validation", "Test")
    LEGEND = "Calls or clips / recordings / groups"

    rows: list[tuple[str, ...]]
    """Under HEADINGS."""
    cautions: list[str]
    left_out: Sequence[LeftOut]

    def show(self) -> None:
        table = Table(*self.HEADINGS, title=self.LEGEND)
        for row in self.rows:
            table.add_row(*map(Text, row))
        console.print(table)
        show_left_out(self.left_out)
        for caution in self.cautions:
            console.print(caution)


def census_of(
    split: Split, left_out: Sequence[LeftOut], *, needs_validation: bool = True
) -> Census:
    parts = split.train, split.validation, split.test
    classes = sorted({label for entry in split.train for label in entry.labels})
    rows: list[tuple[str, ...]] = []
    lacking = defaultdict(list)
    for label in sorted(classes, key=is_negative):
        taught, validated, tested = counts = [_count(label, part) for part in parts]
        rows.append((label, *(" / ".join(map(str, each)) for each in counts)))
        if taught.examples < _ENOUGH_TO_LEARN and not is_negative(label):
            lacking[f"Under {_ENOUGH_TO_LEARN} examples, so hardly learned"].append(label)
        if needs_validation and not (validated.examples or is_negative(label)):
            lacking[_UNVALIDATED].append(label)
        if not tested.examples:
            lacking[_UNTESTED].append(label)
        elif _trial_count(label, split.test) < _ENOUGH_TO_TEST:
            lacking[f"Too small for an honest test (under {_ENOUGH_TO_TEST} trials)"].append(label)
        elif tested.groups == 1:
            lacking["Tested on a single group, which may not be typical"].append(label)
    cautions = [f"{what}: {', '.join(labels)}." for what, labels in lacking.items()]
    if split.test and all(entry.group == str(entry.path) for entry in split.test):
        cautions.append(
            "No groups are named, so each file counts as one. If files share an animal or a site, "
            "the test flatters the model: put them in one subfolder, or name their group."
        )
    if not any(map(is_negative, classes)):
        cautions.append(
            "There is no class called noise, so the model learns to ignore only quiet stretches "
            "and any synthetic sound. Add recordings of whatever else your sites sound like."
        )
    return Census(rows, cautions, left_out)


def _trial_count(label: str, entries: Sequence[Entry]) -> int:
    return sum(
        entry.label == label if entry.is_one_trial else examples_in(entry)[label]
        for entry in entries
    )


def _count(label: str, entries: Sequence[Entry]) -> _Count:
    own = [entry for entry in entries if label in entry.labels]
    examples = sum(examples_in(entry)[label] for entry in own)
    return _Count(examples, len({each.path for each in own}), len({each.group for each in own}))
