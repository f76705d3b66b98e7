"""Grouping embedded sounds, and telling the groups that are known from those that are new."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import normalize

Points = NDArray[np.float32]

_DIMENSIONS = 24
_CLUSTERED_AT_MOST = 5000  # The cost grows with the square. The rest join their neighbours.
_MOST_CLUSTERS, _CUTS = 500, 30
_LEAST_SILHOUETTE = 0.1  # Below it, there is only one kind of sound.
_KNOWN_UP_TO = 0.9  # A cluster with a greater unlikeness is new.
_TINY = 1e-12


@dataclass(frozen=True, slots=True)
class Cluster:
    name: str
    members: NDArray[np.intp]
    """The most typical first."""
    nearest: str | None
    """The known class that it is most like."""
    unlikeness: float
    """The distance between their centres, in units of their spread."""

    @property
    def status(self) -> str:
        """Empty where there was no known class to compare with."""
        return "known" if self.known_as else "new" if self.nearest else ""

    @property
    def sonotype(self) -> str:
        """Clusters of one known class are one sonotype."""
        return self.known_as or self.name

    @property
    def known_as(self) -> str | None:
        return self.nearest if self.unlikeness <= _KNOWN_UP_TO else None


def cluster(
    points: Points, known: Mapping[str, Points], fewest: int, seed: int, count: int | None = None
) -> list[Cluster]:
    """The largest first. A sound that is like too few others is in none."""
    numbers = _cluster_numbers(points, fewest, seed, count)
    groups = [np.flatnonzero(numbers == x) for x in np.flatnonzero(np.bincount(numbers) >= fewest)]
    groups.sort(key=lambda members: (-len(members), members[0]))
    width = max(2, len(str(len(groups))))  # So that replacing one name cannot touch another.
    clusters = []
    for number, members in enumerate(groups, 1):
        own = points[members]
        typical_first = members[np.argsort(np.linalg.norm(own - own.mean(axis=0), axis=1))]
        unlikeness = {label: _unlikeness(own, examples) for label, examples in known.items()}
        nearest, least = min(unlikeness.items(), key=itemgetter(1), default=(None, np.inf))
        clusters.append(Cluster(f"cluster-{number:0{width}}", typical_first, nearest, least))
    return clusters


def _cluster_numbers(points: Points, fewest: int, seed: int, count: int | None) -> NDArray[np.intp]:
    """Ward's tree, cut into `count` clusters or else where they are best apart."""
    sample = np.sort(np.random.default_rng(seed).permutation(len(points))[:_CLUSTERED_AT_MOST])
    most = min(_MOST_CLUSTERS, len(sample) // fewest)
    if most < 2 or not np.ptp(points, axis=0).any():
        return np.zeros(len(points), np.intp)
    pca = PCA(min(_DIMENSIONS, len(sample) - 1), random_state=seed).fit(points[sample])
    # Half whitened, so that the few directions that vary most do not decide everything.
    placed = pca.transform(points) / np.maximum(pca.explained_variance_, _TINY) ** 0.25
    placed = normalize(placed)  # Otherwise the kinds that lie near the centre are lumped together.
    tree, distances = ward(placed[sample]), pairwise_distances(placed[sample])
    cuts = [min(count, most)] if count else np.unique(np.geomspace(2, most, _CUTS).round()).tolist()
    best, found = -1 if count else _LEAST_SILHOUETTE, np.zeros(len(sample), np.intp)
    for cut in cuts:
        numbers = fcluster(tree, cut, "maxclust")
        if (score := silhouette_score(distances, numbers, metric="precomputed")) > best:
            best, found = score, numbers
    if len(sample) < len(points):
        found = KNeighborsClassifier(1).fit(placed[sample], found).predict(placed)
    return found


def _unlikeness(members: Points, examples: Points) -> float:
    variance = max(
        float(each.var(axis=0, ddof=1).sum()) for each in (members, examples) if len(each) > 1
    )
    apart = float(np.square(members.mean(axis=0) - examples.mean(axis=0)).sum())
    by_chance = 1 / len(members) + 1 / len(examples)  # The means of so few differ by this anyway.
    return math.sqrt(max(0, apart / max(variance, _TINY) - by_chance))
