"""The one parser of a name, and the groups that names lie in.

An animal that is not in taxa.csv is never guessed at.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import Literal

from edge_classify.names.taxa import ENDINGS, GROUPS, NOISE, TAXA, Taxon, label_key, name_key

VerdictKind = Literal["named", "rejected", "unsure"]

_REJECTION = re.compile(
    r"(reject(ed)?|false (positive|alarm)s?)( [^?]*)?|wrong|incorrect|invalid|discard(ed)?|junk"
    r"|excluded?|rubbish|nothing|no|false|fp"
    r"|(no|non|not|not an?) ?(call|usv|detection|signal|animal)s?"
)
_UNKNOWN = "unknown|unk|unid|unidentified|unidentifiable|undetermined|indet|indeterminate"
_HEDGES = (
    "unsure|uncertain|unclear|doubtful|maybe|perhaps|likely|unlikely|suspected|tb[cd]"
    "|poss|possible|possibly|prob|probable|probably|cf|aff|not|or|wrong|incorrect"
)
_ONLY_A_DOUBT = re.compile(
    rf"({_UNKNOWN}|{_HEDGES}|no( ?id| idea)?|not (sure|known|identified)|(don.?t|do not) know"
    r"|unclassified|unlabell?ed|none|blank|n/?a|no[nt]?bats?|#[a-z/0]{3,}|to (check|do|review|sort)"
    r"|unsorted|(new|untitled) folder( \(?\d+)?)?"
)
# "unknown 2" and "unknown b" are not doubts: they name a sound that has no better name yet.
_DOUBT = re.compile(rf"\?|\b({_HEDGES})\b|\b({_UNKNOWN})\b(?! (\d|[a-z]$))")
_JOINT = re.compile(r"/|\b(?:or|and|no|non)\b")
_NO_EPITHET = re.compile(
    rf"{_UNKNOWN}|{_HEDGES}|spp?|spec|species|group|type|agg|complex|large|small|bat|calls?|social"
    r"|buzz|song|(squeak|squeal|trill|chirp|whistle|usv|sound|noise|alarm|distress)s?"
    r"|male|female|pup|juvenile|sure|certain"
)
_OTHER_SOUND = re.compile(
    r"(bird|owl|robin|wren|frog|toad|cat|deer|dog|fox|sheep|human|people|voice|footstep|car|traffic"
    r"|fence|electrical|rain|wind|leaves|rustle|rustling|noise|interference|false|other)s?"
)
_LIKENESS_OF_A_SLIP = 0.85
_VAGUE_WORDS = {"a", "large", "other", "small"}

SMALL_MAMMAL = "small_mammal"


@dataclass(frozen=True, slots=True)
class Name:
    key: str
    verdict: VerdictKind = "named"  # What a person means by giving an event this name.
    can_be_class: bool = True  # No model may learn a doubt, or a rejection other than noise.
    taxon: Taxon | None = None  # What may be claimed of it in science.
    lies_in: Taxon = TAXA["Animalia"]  # The narrowest taxon or kind that it is known to be in.
    is_vague: bool = False  # It stops short of a species, as "Microtus sp." and "vole" do.
    is_other_sound: bool = False  # It is known to be in no group, as "bird song" and "rain" are.

    @property
    def group(self) -> str | None:
        return self.lies_in.group

    @property
    def is_group(self) -> bool:
        return self.taxon in GROUPS.values()

    @property
    def is_wholly_known(self) -> bool:
        """False of "Pipistrellus 45", of which only the genus is understood."""
        return self.taxon is not None and self.key == self.taxon.name.casefold()

    def lies_under(self, label: "Name") -> bool | None:
        """Tell whether this animal is rightly called `label`. Return None if that is not known."""
        if label.is_group:
            return self.group == label.group if self.group else None
        return self.key == label.key or label.key in map(str.casefold, self.lies_in.lineage)

    def differs_in_kind(self, other: "Name") -> bool:
        return len({self.lies_in.kind, other.lies_in.kind} - {None}) == 2

    def may_be(self, label: "Name") -> bool:
        """Tell whether two names of one group may agree, as "Snow vole" and "Chionomys" do."""
        if self.differs_in_kind(label):
            return False
        if self.taxon and label.taxon:  # A species keeps its epithet when it changes genus.
            genus, _, epithet = self.taxon.name.partition(" ")
            other_genus, _, other_epithet = label.taxon.name.partition(" ")
            is_open = not (self.is_wholly_known and label.is_wholly_known)
            return (bool(epithet) and epithet == other_epithet) or (
                is_open and genus == other_genus
            )
        own, other = (x.taxon.english.casefold() if x.taxon else x.key for x in (self, label))
        if get_close_matches(own, [other], cutoff=_LIKENESS_OF_A_SLIP):
            return True
        taxon = self.taxon or label.taxon
        return (label.is_vague and not label.taxon) or bool(taxon and not taxon.english)


@lru_cache(maxsize=4096)
def parse_name(text: str) -> Name:
    key, phrase = label_key(text), _phrase(text)
    if phrase == NOISE or _REJECTION.fullmatch(name_key(text.replace("-", " ")).strip(".!()")):
        return Name(key, "rejected", can_be_class=key == NOISE, is_other_sound=True)
    unsure = Name(key, "unsure", can_be_class=False)
    if key and _ONLY_A_DOUBT.fullmatch(phrase.strip("? ")):
        return unsure
    name, pieces = _as_written(key, phrase), _JOINT.split(phrase)
    parts = [parse_name(each) for each in pieces if each.strip()] if len(pieces) > 1 else []
    groups = {each.group for each in parts if each.group or each.is_other_sound}
    if len(groups) > 1 or len({each.lies_in.kind for each in parts} - {None}) > 1:
        return unsure  # Such as "bat/noise" and "mouse or vole".
    # A stroke alone is no doubt: "Myotis mystacinus/brandtii" is a class in common use.
    if not (_DOUBT.search(phrase) or (any(groups) and "/" not in phrase)):
        return name
    if name.taxon:  # "Apodemus cf. sylvaticus" is sure of the genus, and "Sorex sp.?" is not.
        is_sure = not all(map(_NO_EPITHET.fullmatch, re.findall(r"\w+", pieces[0])[1:]))
        is_sure |= bool(re.search(rf"\b({_UNKNOWN})\b", phrase))
        genera = {each.taxon.name.split()[0] for each in [name, *parts] if each.taxon}
        return replace(name, can_be_class=False) if is_sure and len(genera) == 1 else unsure
    rest = re.sub(rf"\b({_UNKNOWN})\b", "", phrase)
    if len(parts) > 1 and all(each.lies_in.kind for each in parts):
        sure = parts[0]  # Such as "Wood mouse or Harvest mouse".
    elif rest == phrase or (sure := parse_name(rest)).verdict != "named":
        return unsure
    if sure.group:  # Such as "unknown vole".
        broad = TAXA[sure.lies_in.kind] if sure.lies_in.kind else GROUPS[sure.group]
        return Name(key, can_be_class=False, lies_in=broad, is_vague=True)
    return replace(name, can_be_class=False) if sure.is_other_sound else unsure


def _phrase(text: str) -> str:
    return label_key(text.replace("-", " ")).removesuffix(" sp.").strip(" .!()[]")


def _as_written(key: str, phrase: str) -> Name:
    """Find the animal that a name stands for, with no regard to any doubt in it."""
    if group := GROUPS.get(key.replace(" ", "_").removesuffix("s")):
        return Name(key, taxon=group, lies_in=group, is_vague=True)
    first, _, epithet = key.capitalize().partition(" ")
    if (taxon := TAXA.get(first)) and taxon.rank == "genus":
        if known := TAXA.get(key.capitalize()):
            taxon = known
        elif _may_be_an_epithet(epithet, taxon):
            taxon = taxon.child(key.capitalize(), "species")
        return Name(key, taxon=taxon, lies_in=taxon, is_vague=taxon.rank == "genus")
    *adjectives, noun = words = phrase.split() or [""]
    if noun in ENDINGS:  # A snow vole is a vole, whatever its scientific name.
        return Name(key, lies_in=ENDINGS[noun], is_vague=set(adjectives) <= _VAGUE_WORDS)
    names_an_animal = any(word in ENDINGS or word.capitalize() in TAXA for word in words)
    is_other_sound = any(map(_OTHER_SOUND.fullmatch, words)) and not names_an_animal
    return Name(key, is_other_sound=is_other_sound)  # "dormouse in rain" is not understood.


def _may_be_an_epithet(word: str, genus: Taxon) -> bool:
    """A near miss of a known species is a slip, so it claims the genus and invents no species."""
    if not re.fullmatch("[a-z]{3,}", word) or _NO_EPITHET.fullmatch(word):
        return False
    known = {t.name.partition(" ")[2] for t in TAXA.values() if t.lineage[1:2] == (genus.name,)}
    return not get_close_matches(word, known, cutoff=_LIKENESS_OF_A_SLIP)


def verdict_kind(text: str) -> VerdictKind:
    """Tell which verdict a person gives by typing this as an event's name."""
    return parse_name(text).verdict


def says_more_than_a_doubt(text: str) -> bool:
    """Tell whether an unsure name is worth a note, as "possible vole" is and "unknown" is not."""
    return verdict_kind(text) == "unsure" and not _ONLY_A_DOUBT.fullmatch(_phrase(text).strip("? "))


def note_with_doubt(note: str | None, typed_name: str) -> str | None:
    """Return an event's note, with the typed name added if that says more than a doubt."""
    if not says_more_than_a_doubt(typed_name) or typed_name in (note or "").split("; "):
        return note
    return f"{note}; {typed_name}" if note else typed_name


def is_negative(label: str) -> bool:
    """Tell whether this is a name of noise, on which a model must stay quiet."""
    return parse_name(label).key == NOISE


def group_of(name: str) -> str | None:
    return parse_name(name).group


class Groups:
    """The groups that models give their own labels, and for other labels the built-in ones."""

    def __init__(self, by_label: Mapping[str, str]) -> None:
        self._stated = {label_key(label): group for label, group in by_label.items()}

    def of(self, label: str) -> str | None:
        """Return `small_mammal`, `bat` or `insect`, or None if the label is not understood."""
        name = parse_name(label)
        return self._stated.get(name.key) or name.group

    def includes(self, label: str, name: str) -> bool:
        """Tell whether an event called `name` counts towards `label`."""
        if parse_name(label).is_group:
            return self.of(name) == self.of(label)
        return bool(parse_name(name).lies_under(parse_name(label)))

    def is_broader(self, name: str, label: str) -> bool:
        """Tell whether `name`, such as "small_mammal" or "Sorex sp.", leaves room for `label`."""
        broad, narrow = parse_name(name), parse_name(label)
        if self.of(name) != self.of(label) or not self.of(label) or broad.differs_in_kind(narrow):
            return False
        if broad.taxon and narrow.taxon:
            return broad.is_group or broad.taxon.name in narrow.taxon.lineage
        return broad.is_vague
