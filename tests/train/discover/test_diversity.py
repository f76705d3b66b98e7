from collections import Counter
from itertools import combinations
from statistics import mean

import numpy as np
import pytest

from edge_classify_train.discover import clusters
from edge_classify_train.discover.diversity import jaccard, rarefied, turnover


@pytest.mark.parametrize("sounds", [1, 3, 7])
def test_rarefied_richness_is_the_mean_over_every_possible_draw(sounds):
    heard = "aaaabbc"
    expected = mean(len(set(drawn)) for drawn in combinations(heard, sounds))
    assert rarefied(Counter(heard), sounds) == pytest.approx(expected)


def test_a_poorer_site_within_a_richer_differs_without_turnover():
    assert (jaccard(set("abcd"), set("ab")), turnover(set("abcd"), set("ab"))) == (0.5, 0)
    assert turnover(set("abc"), set("cd")) == 0.5
    assert turnover(set("abc"), set()) is jaccard(set(), set()) is None


def test_sounds_beyond_those_clustered_join_their_neighbours(monkeypatch):
    monkeypatch.setattr(clusters, "_CLUSTERED_AT_MOST", 60)
    points = np.random.default_rng(0).normal(size=(300, 30)).astype(np.float32)
    points[:100] += 5
    larger, smaller = clusters.cluster(points, {"shifted": points[:3] + 0.1}, 5, 0)
    assert sorted(smaller.members) == list(range(100)) and len(larger.members) == 200
    assert (smaller.known_as, larger.known_as) == ("shifted", None)


def test_too_few_sounds_make_no_cluster():
    assert clusters.cluster(np.ones((2, 30), np.float32), {}, 5, 0) == []


def test_the_number_of_clusters_can_be_set_and_none_is_new_without_a_comparison():
    points = np.random.default_rng(0).normal(size=(120, 30)).astype(np.float32)
    points[:60] += 5
    assert [each.status for each in clusters.cluster(points, {}, 5, 0, count=3)] == [""] * 3
