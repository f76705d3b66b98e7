"""From unlabelled recordings to their sonotypes."""

import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import numpy as np

from edge_classify.detect.front_end import FrontEnd, Picture
from edge_classify.errors import UserError
from edge_classify.recorders.recording import Recording
from edge_classify_train.console import console, show_left_out, with_progress
from edge_classify_train.data.audio import open_entry, sample_rate_of, skipping_bad_audio
from edge_classify_train.data.library import LeftOut, Library, first_reasons
from edge_classify_train.data.locating import unlabelled_entries
from edge_classify_train.dataset.dataset import cut_all
from edge_classify_train.dataset.front_ends import MAX_HZ
from edge_classify_train.dataset.labelled_sounds import labelled_sounds
from edge_classify_train.discover.clusters import Cluster, cluster
from edge_classify_train.discover.finds import FoundSound, find_sounds, front_end_for_search
from edge_classify_train.networks.backbones import build_backbone
from edge_classify_train.networks.choice import BackboneName
from edge_classify_train.networks.embedding import Embedder
from edge_classify_train.networks.head import weighted_features

MAX_SOUNDS = 300_000
_KNOWN_IN_CLASS = 50
_CALIBRATION_VIEWS = 100


@dataclass(frozen=True, slots=True)
class Search:
    """The options of `edge-train discover`."""

    known: Library | None = None
    band_hz: tuple[float, float] | None = None
    join_s: float = 0
    fewest: int = 5
    backbone: BackboneName = "slim"
    time_expansion: float | None = None
    seed: int = 0
    clusters: int | None = None


@dataclass(frozen=True, slots=True)
class Inventory:
    front_end: FrontEnd
    finds: list[FoundSound]
    clusters: list[Cluster]
    searched_s: dict[str, float]
    """By site, those without any sound included."""
    missed: list[LeftOut]
    """What could not be searched."""
    has_known: bool
    """Whether there were known classes to compare with."""

    def sounds_of(self, cluster: Cluster) -> list[FoundSound]:
        return [self.finds[index] for index in cluster.members]


def take_inventory(paths: Sequence[Path], search: Search) -> Inventory:
    left_out: list[LeftOut] = []
    with_sites = list(recordings_with_sites(paths, search, left_out))
    if not with_sites:
        raise UserError(
            f"There is no readable recording in {', '.join(map(str, paths))}. "
            f"Give a folder of WAV, FLAC, Ogg or MP3 files.{first_reasons(left_out)}"
        )
    recordings = [recording for recording, _ in with_sites]
    top_hz = min(MAX_HZ, min(map(sample_rate_of, recordings)) / 2)
    low_hz, high_hz = search.band_hz or (0, top_hz)
    front_end = front_end_for_search(recordings, low_hz, high_hz, search.join_s)
    console.print(
        f"Searching {len(recordings)} recordings from {front_end.low_hz / 1000:g} to "
        f"{front_end.high_hz / 1000:g} kHz, for sounds of up to {front_end.window_s / 2:.2g} s."
    )
    examples = _known_views(search, front_end)
    finds: list[FoundSound] = []
    searched_s = {site: 0.0 for _, site in with_sites}

    def views() -> Iterator[Picture]:
        yield from (shown for _, shown in examples)
        for recording, site in with_progress("Searching", with_sites):
            with skipping_bad_audio(recording.path, left_out, "Only partly searched. "):
                for find, shown in find_sounds(recording, site, front_end):
                    finds.append(find)
                    _check_count(finds)
                    yield shown
                searched_s[site] += recording.duration_s or 0
        if not finds:
            raise UserError(
                "No sound stands clear of the background in these recordings. "
                "Check --band, and that they are not silent."
            )

    remaining = views()
    first = list(islice(remaining, _CALIBRATION_VIEWS))
    embedder = Embedder(build_backbone(search.backbone, front_end), first)
    points = weighted_features(embedder(chain(first, remaining)))
    labels = np.array([label for label, _ in examples])
    known = {label: points[: len(labels)][labels == label] for label in dict(examples)}
    clusters = cluster(points[len(labels) :], known, search.fewest, search.seed, search.clusters)
    return Inventory(front_end, finds, clusters, searched_s, left_out, bool(known))


def recordings_with_sites(
    paths: Sequence[Path], search: Search, left_out: list[LeftOut]
) -> Iterator[tuple[Recording, str]]:
    """Each recording with its site: the given folder or, if only one is given, its subfolder."""
    least_rate = round(2 * search.band_hz[1]) if search.band_hz else 1000
    seen = set()
    folders = {path: (path if path.is_dir() else path.parent).resolve() for path in paths}
    names = Counter(folder.name for folder in set(folders.values()))
    for path, folder in folders.items():
        given = folder.name if names[folder.name] == 1 else str(folder)
        for entry in unlabelled_entries([path], search.time_expansion, left_out):
            if entry.path.resolve() in seen:
                continue
            seen.add(entry.path.resolve())
            subfolder, is_nested, _ = entry.group.partition("/")
            site = subfolder if is_nested and len(paths) == 1 else given
            with skipping_bad_audio(entry.path, left_out):
                yield open_entry(entry, least_rate), site


def _known_views(search: Search, front_end: FrontEnd) -> list[tuple[str, Picture]]:
    if search.known is None:
        return []
    unusable: list[LeftOut] = []
    with tempfile.TemporaryDirectory() as folder:
        cuts = cut_all(search.known.entries, front_end, Path(folder), unusable).values()
        examples = (example for each in cuts for example in each.examples)
        sounds = labelled_sounds(examples, _KNOWN_IN_CLASS, search.seed)
        views = [(each.label, each.windows[0].shown(front_end)) for each in sounds]
    show_left_out([*search.known.left_out, *unusable])
    if not views:
        cause = unusable[0].reason if unusable else "It has no clear call outside 'evaluate' rows."
        raise UserError(f"{search.known.source} gives no example to compare with. {cause}")
    return views


def _check_count(finds: Sequence[FoundSound]) -> None:
    if len(finds) > MAX_SOUNDS:
        raise UserError(
            f"There are over {MAX_SOUNDS:,} sounds by {finds[-1].recording.path}. Give fewer "
            "recordings, such as the same minutes from each site, or a narrower --band."
        )
