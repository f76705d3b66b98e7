from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge_classify_train.data.library import Entry
from edge_classify_train.data.split import Shares, split_entries


def entries_of(pairs):
    return [Entry(Path(f"{n}.wav"), str(group), label) for n, (label, group) in enumerate(pairs)]


def sizes(split):
    return len(split.train), len(split.validation), len(split.test)


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 15)), max_size=60), st.integers(0, 9)
)
def test_no_group_is_parted_and_training_keeps_enough_of_every_class(pairs, seed):
    entries = entries_of(pairs)
    split = split_entries(entries, [], Shares(), seed)
    parts = split.train, split.validation, split.test
    assert Counter(entry for part in parts for entry in part) == Counter(entries)
    assert sum(len({e.group for e in part}) for part in parts) == len({e.group for e in entries})
    kept = Counter(entry.label for entry in split.train)
    for label, count in Counter(entry.label for entry in entries).items():
        assert kept[label] >= max(min(3, count), count / 2)


def test_a_large_class_is_split_as_asked_and_the_seed_decides_how():
    entries = entries_of(("a", number) for number in range(100))
    first, again, other = (split_entries(entries, [], Shares(), seed) for seed in (1, 1, 2))
    assert sizes(first) == (70, 15, 15)
    assert first == again != other


@pytest.mark.parametrize(("files", "expected"), [(3, (3, 0, 0)), (5, (4, 0, 1)), (6, (4, 1, 1))])
def test_a_small_class_gives_up_little(files, expected):
    entries = entries_of(("a", number) for number in range(files))
    assert sizes(split_entries(entries, [], Shares(), 0)) == expected


def test_held_out_entries_are_the_test_unless_their_group_is_learned_from():
    *entries, seen, unseen = entries_of([*(("a", n) for n in range(20)), ("a", 3), ("a", 99)])
    split = split_entries(entries, [seen, unseen], Shares(), 0)
    assert split.test == (unseen,)
    assert sizes(split) == (17, 3, 1)
