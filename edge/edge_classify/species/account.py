"""How well the species were learned, by tests on examples that were left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from edge_classify.detect.features import Features
from edge_classify.detect.naming import LEAST_REJECTIONS, Namer, Naming, closeness_to
from edge_classify.names import GROUPS, NOISE, SPECIES, group_of, label_key, name_key, parse_name
from edge_classify.species.examples import Example, Examples
from edge_classify.species.fitting import Scale, fit, folds
from edge_classify.wording import counted

_MOST_LISTED = 20
_ENOUGH_NIGHTS = 3
_ENOUGH_EXAMPLES = 10
_GOOD_SHARE = 0.8
_SHARE_OF_LETTERS_IN_A_SLIP = 0.9
_CLEAR_LEAD = 0.05  # An example looks wrong if it is this much closer to another name's.
_LIKEST_COMPARED = 3
_KNOWN_SPECIES = {label_key(species.name) for species in SPECIES}


@dataclass(frozen=True, slots=True)
class Trial:
    """What an example was called by a model that had no example from its night."""

    example: Example
    naming: Naming

    @property
    def given_name(self) -> str:
        return NOISE if self.naming.false_alarm else self.naming.label


class Suspect(NamedTuple):
    """An example that may bear the wrong name. `looks_like` is None if it is like nothing."""

    name: str
    place: str
    looks_like: str | None
    event_id: int | None


class Account(NamedTuple):
    lines: list[str]
    suspects: list[Suspect]


def account(found: Examples, scales: Mapping[str, Scale]) -> Account:
    trials = _left_out_trials(found, scales)
    suspects = _suspects(found, trials)
    paragraphs = [
        *(list(_species(name, found, trials)) for name in found.groups),
        list(_suspect_lines(suspects)),
        list(_doubtful_names(found)),
        list(_others(found)),
        list(_rejected(found, trials)),
        unused_lines(found),
    ]
    lines = [line for paragraph in paragraphs if paragraph for line in (*paragraph, "")][:-1]
    return Account(lines, suspects)


def unused_lines(found: Examples) -> list[str]:
    """Every name is listed, however many files another one has."""
    by_name = defaultdict(list)
    for each in found.unused:
        by_name[each.name].append(f"  {each.place}: {each.reason}")
    lines = []
    for name, own in by_name.items():
        lines += [f"Not used{f' for {name}' if name else ''}:", *own[:_MOST_LISTED]]
        lines += [f"  and {len(own) - _MOST_LISTED:,} more"] * (len(own) > _MOST_LISTED)
    return lines


def _left_out_trials(found: Examples, scales: Mapping[str, Scale]) -> list[Trial]:
    trials = list[Trial]()
    for kept, left_out in folds(found):
        namer = Namer(fit(kept, "", scales))
        for label in sorted({each.label for each in left_out}):
            examples = [each for each in left_out if each.label == label]
            namings = namer.namings(label, [each.kept.decoded for each in examples])
            trials += map(Trial, examples, namings)
    return trials


def _suspects(found: Examples, trials: list[Trial]) -> list[Suspect]:
    """List the examples that failed their test and lie among another name's, the clearest first.

    One wrong example also makes its neighbours fail, but they still lie among their own.
    """

    @cache
    def examples_of(name: str, label: str) -> list[tuple[str, Features]]:
        own = (e.kept for e in found.examples if e.label == label and found.includes(name, e.name))
        return [(each.recording, each.decoded) for each in own]

    def closeness(example: Example, name: str) -> float:
        """Return how close an example is to the likest few of a name, from other recordings."""
        others = [x for at, x in examples_of(name, example.label) if at != example.kept.recording]
        likest = np.sort(closeness_to(example.kept.decoded, others))[-_LIKEST_COMPARED:]
        return float(likest.mean()) if others else 0.0

    by_name, by_place = defaultdict(list), defaultdict(list)
    for trial in trials:
        if trial.example.name == NOISE or found.is_of_a_species(trial.example):
            by_name[trial.example.name].append(trial)
            by_place[trial.example.name, trial.example.place].append(trial)
    leads: dict[Suspect, float] = {}
    for (name, place), own in by_place.items():
        failed = [each for each in own if not found.may_agree(name, each.given_name)]
        if 2 * len(failed) <= len(own):  # Half of this file's events passed.
            continue
        example, given = failed[0].example, failed[0].given_name
        if given != example.label:
            lead = closeness(example, given) - closeness(example, name)
            leads[Suspect(name, place, given, example.event_id)] = lead
        elif name != NOISE and _stands_alone(example, by_name[name]):
            leads[Suspect(name, place, None, example.event_id)] = _CLEAR_LEAD
    return sorted((s for s in leads if leads[s] >= _CLEAR_LEAD), key=lambda each: -leads[each])


def _stands_alone(example: Example, of_its_name: list[Trial]) -> bool:
    """Tell whether the other recordings of its name are enough, and agree among themselves."""
    others = [e for e in of_its_name if e.example.kept.recording != example.kept.recording]
    passed = [each.example for each in others if each.given_name == example.name]
    is_enough = len({each.kept.recording for each in passed}) >= _LIKEST_COMPARED
    return is_enough and len(passed) >= _GOOD_SHARE * len(others)


def _suspect_lines(suspects: list[Suspect]) -> Iterator[str]:
    if suspects:
        yield "Check the names of these examples:"
    for name, place, looks_like, _ in suspects[:_MOST_LISTED]:
        doubt = f"looks like {looks_like}" if looks_like else "is unlike the others of that name"
        yield f"  {place} is named {name}, but {doubt}."
    if len(suspects) > _MOST_LISTED:
        yield f"  and {len(suspects) - _MOST_LISTED:,} more"


def _species(name: str, found: Examples, trials: list[Trial]) -> Iterator[str]:
    group, examples = found.groups[name], found.of_species(name)
    recordings = len({each.kept.recording for each in examples})
    nights = len({each.kept.night for each in examples} - {""})
    undated = len({each.kept.recording for each in examples if not each.kept.night})
    when = f"on {counted(nights, 'night')}" if nights else "of unknown nights"
    when += f", and {undated} of them of unknown nights" * bool(nights and undated)
    yield (
        f"{name} ({group}): {counted(len(examples), 'example')} from "
        f"{counted(recordings, 'recording')} {when}"
    )
    own = [t.naming for t in trials if (t.example.name, t.example.label) == (name, group)]
    called = Counter(name if found.includes(name, each.label) else each.label for each in own)
    if own:
        left_out = "night" if nights > 1 else "recording"
        yield f"  With its {left_out} left out, {called[name]} of {len(own)} got this name."
        if undated:
            yield "  That flatters it, if files without a date share an animal or a night."
    else:
        yield "  Not tested: that takes a second recording."
    broader = {other: n for other, n in called.items() if found.includes(other, name)}
    for other, count in (broader | {group: called[group]}).items():
        if count and other != name:
            yield f"  Left as {other}: {count}."
    rivals = {other: n for other, n in called.most_common() if other not in (group, *broader)}
    if rivals:
        yield f"  Taken for {_listed(rivals)}."
    given = Counter(t.example.name for t in trials if t.naming.label == name)
    if wrongly := {
        other: n
        for other, n in given.most_common()
        if not found.may_agree(name, other)
        and (other in found.groups or found.own_labels.get(other) != group)
    }:
        yield f"  Examples that wrongly got this name: {_listed(wrongly)}."
    if nights + undated < _ENOUGH_NIGHTS:
        yield "  Add examples from other nights: these may all be of one or two animals."
    elif called[name] < _GOOD_SHARE * len(own) and rivals:
        yield f"  Add more of it, and of {next(iter(rivals))}, and check the names of both."
    elif len(examples) < _ENOUGH_EXAMPLES:
        yield f"  Add more of it, to {_ENOUGH_EXAMPLES} examples or more."
    elif called[name] < _GOOD_SHARE * len(own):
        yield "  Add more of it, from the events that did not get this name."


def _doubtful_names(found: Examples) -> Iterator[str]:
    for name, group in found.groups.items():
        if group in GROUPS and not group_of(name):
            yield f"{name} is no known name. It will count as {group}, as its calls were found."
    for one, other in combinations(found.groups, 2):
        if not found.may_agree(one, other) and _may_be_one_species(one, other, found.groups):
            yield f"If {one} and {other} are one species, keep to one name: they are rivals now."


def _may_be_one_species(one: str, other: str, groups: dict[str, str]) -> bool:
    if groups[one] != groups[other] or {label_key(one), label_key(other)} <= _KNOWN_SPECIES:
        return False
    shared_letters = SequenceMatcher(None, name_key(one), name_key(other)).ratio()
    first, second = parse_name(one), parse_name(other)
    return shared_letters >= _SHARE_OF_LETTERS_IN_A_SLIP or (
        first.may_be(second) and not first.is_vague and not second.is_vague
    )


def _others(found: Examples) -> Iterator[str]:
    counts = Counter(e.name for e in found.examples if e.label == found.own_labels.get(e.name))
    if broad := {name: n for name, n in counts.items() if name not in found.groups}:
        yield f"Not learned, as too broad a name: {_listed(broad)}."
    without_label = {name for name, label in found.own_labels.items() if label is None}
    if outside := Counter(e.name for e in found.examples if e.name in without_label):
        yield f"In none of the model's groups: {_listed(outside)}."
        yield "  Events that resemble these will not be given a species."
        yield f"  If they are false alarms, name them {NOISE}, and such events will be set aside."


def _rejected(found: Examples, trials: list[Trial]) -> Iterator[str]:
    if not (count := sum(each.name == NOISE for each in found.examples)):
        return
    yield f"False alarms: {counted(count, 'example')}"
    yield f"  An event is set aside if it is close to {LEAST_REJECTIONS} of them, and to no animal."
    for what, are_noise in ("false alarms", True), ("animals", False):
        if own := [t.naming.false_alarm for t in trials if (t.example.name == NOISE) == are_noise]:
            yield f"  Left out in turn, {sum(own)} of {len(own)} {what} were set aside."


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.items())
