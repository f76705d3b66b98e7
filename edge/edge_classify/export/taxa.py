"""What a label means in taxonomy. A label that is not here means nothing: it is never guessed."""

import re
from dataclasses import dataclass

from edge_classify.store.verdicts import label_key


@dataclass(frozen=True, slots=True)
class Species:
    scientific: str
    english: str

    @property
    def code(self) -> str:
        genus, epithet = self.scientific.split()
        return genus[:3] + epithet[:3]


@dataclass(frozen=True, slots=True)
class Taxon:
    name: str
    rank: str
    group: str | None = None  # The broad label that it comes under.


# The small mammals of MacIsaac et al. (2024).
SPECIES = [
    Species("Apodemus agrarius", "Striped field mouse"),
    Species("Apodemus flavicollis", "Yellow-necked mouse"),
    Species("Apodemus sylvaticus", "Wood mouse"),
    Species("Arvicola amphibius", "Water vole"),
    Species("Crocidura leucodon", "Bicoloured shrew"),
    Species("Crocidura russula", "Greater white-toothed shrew"),
    Species("Crocidura suaveolens", "Lesser white-toothed shrew"),
    Species("Dryomys nitedula", "Forest dormouse"),
    Species("Glis glis", "Edible dormouse"),
    Species("Micromys minutus", "Harvest mouse"),
    Species("Microtus agrestis", "Field vole"),
    Species("Mus musculus", "House mouse"),
    Species("Muscardinus avellanarius", "Hazel dormouse"),
    Species("Neomys fodiens", "Water shrew"),
    Species("Rattus norvegicus", "Brown rat"),
    Species("Rattus rattus", "Black rat"),
    Species("Sorex araneus", "Common shrew"),
    Species("Sorex minutus", "Pygmy shrew"),
]

GROUPS = {
    "small_mammal": Taxon("Mammalia", "class", "small_mammal"),
    "bat": Taxon("Chiroptera", "order", "bat"),
    "insect": Taxon("Insecta", "class", "insect"),
}
ANIMALIA = Taxon("Animalia", "kingdom")

_GENERA = {
    "small_mammal": """
        Acomys Apodemus Arvicola Baiomys Blarina Chionomys Clethrionomys Cricetus Crocidura Dryomys
        Eliomys Glaucomys Glis Lemmus Meriones Micromys Microtus Mus Muscardinus Myodes Neomys
        Neotoma Onychomys Peromyscus Rattus Reithrodontomys Scotinomys Sicista Sorex Suncus Zapus
    """,
    "bat": """
        Antrozous Barbastella Chalinolobus Cnephaeus Corynorhinus Eptesicus Euderma Eumops
        Hipposideros Hypsugo Lasionycteris Lasiurus Miniopterus Molossus Myotis Mystacina Nyctalus
        Nycticeius Nyctophilus Parastrellus Perimyotis Pipistrellus Plecotus Rhinolophus Tadarida
        Vespertilio
    """,
    "insect": """
        Barbitistes Conocephalus Decticus Ephippiger Leptophyes Metrioptera Phaneroptera
        Pholidoptera Platycleis Roeseliana Ruspolia Tettigonia
    """,
}
_GROUP_OF_GENUS = {genus: group for group, names in _GENERA.items() for genus in names.split()}
_OTHER_NAMES = {
    label_key(name.replace("-", " ")): species.scientific
    for species in SPECIES
    for name in (species.code, species.english)
}
_SCIENTIFIC_NAME = re.compile(r"[A-Z][a-z]+( [a-z]{3,}){0,2}")
_NOT_EPITHETS = {
    *("spp", "spec", "species", "indet", "unknown", "unsure", "maybe", "probable", "possible"),
    *("group", "type", "agg", "complex", "large", "small", "bat", "call", "calls", "social"),
    *("buzz", "song", "male", "female", "pup", "juvenile"),
}


def find_taxon(label: str) -> Taxon | None:
    """By group, scientific name, English name or six-letter code, however it is capitalised."""
    key = label_key(label)
    if group := GROUPS.get(key.replace(" ", "_")):
        return group
    name = _OTHER_NAMES.get(key.replace("-", " "), key.capitalize())
    genus, *epithets = name.split() or [""]
    if genus not in _GROUP_OF_GENUS:
        return None
    # "Myotis sp.", "Rattus rattus?" and "Apodemus cf. sylvaticus" claim only the genus.
    certain = len(epithets) == 1 and epithets[0] not in _NOT_EPITHETS
    return (scientific_taxon(name) if certain else None) or scientific_taxon(genus)


def scientific_taxon(name: str) -> Taxon | None:
    """Take a name to be scientific, if it is written as one."""
    if not _SCIENTIFIC_NAME.fullmatch(name):
        return None
    genus, *epithets = name.split()
    group = _GROUP_OF_GENUS.get(genus)
    # One unfamiliar word may as well be a family or an order.
    rank = ["genus" if group else "", "species", "subspecies"][len(epithets)]
    return Taxon(name, rank, group)


def belongs_to(name: str, label: str) -> bool | None:
    """Whether what a person called `name` is rightly called `label`. None if that is not known."""
    taxon, labelled = find_taxon(name), find_taxon(label)
    if labelled is None:
        return name == label
    if taxon is None:
        return None if labelled in GROUPS.values() else False
    if labelled in GROUPS.values():
        return taxon.group == labelled.group
    return f"{taxon.name} ".startswith(f"{labelled.name} ")
