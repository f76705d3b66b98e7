"""What a name means: which animal it is, what it lies under, and whether it is a doubt."""

from edge_classify.names.parsing import (
    SMALL_MAMMAL,
    Groups,
    Name,
    group_of,
    is_negative,
    note_with_doubt,
    parse_name,
    says_more_than_a_doubt,
    verdict_kind,
)
from edge_classify.names.taxa import (
    GROUPS,
    NOISE,
    SPECIES,
    TAXA,
    Taxon,
    known_spelling,
    label_key,
    name_key,
    preferred_spelling,
    scientific_taxon,
)

__all__ = [
    "GROUPS",
    "NOISE",
    "SMALL_MAMMAL",
    "SPECIES",
    "TAXA",
    "Groups",
    "Name",
    "Taxon",
    "group_of",
    "is_negative",
    "known_spelling",
    "label_key",
    "name_key",
    "note_with_doubt",
    "parse_name",
    "preferred_spelling",
    "says_more_than_a_doubt",
    "scientific_taxon",
    "verdict_kind",
]
