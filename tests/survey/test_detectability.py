"""unmarked.json holds simulated surveys, and what R's unmarked 1.5.1 made of them."""

import json
from pathlib import Path

import pytest

from edge_classify.survey.detectability import (
    Detectability,
    History,
    Range,
    estimate_detectability,
    why_no_estimate,
)

UNMARKED = json.loads(Path(__file__).with_name("unmarked.json").read_text())


@pytest.mark.parametrize("case", UNMARKED)
def test_the_estimate_and_its_interval_are_those_of_unmarked(case):
    histories = [History(len(x) - x.count("-"), x.count("1"), 0) for x in case["sites"]]
    found = estimate_detectability(histories)
    assert [*found.nightly, found.occupancy] == pytest.approx(case["unmarked"], abs=2e-4)


def test_silence_is_weighed_by_the_estimate_and_by_both_ends_of_its_interval():
    found = Detectability(Range(0.3, 0.2, 0.5), occupancy=0.5)
    assert found.chance_of_missing(3) == pytest.approx((0.343, 0.125, 0.512))
    assert found.nights_needed == (9, 5, 14)  # 0.7 ** 8 is 0.058, and 0.7 ** 9 is 0.040.


def test_a_species_found_on_every_night_is_still_not_certain_to_be():
    found = estimate_detectability([History(3, 3, 3), History(3, 3, 3), History(0, 0, 0)])
    assert found.nightly == pytest.approx((1, 0.726, 1), abs=1e-3)  # 6 ln p = -1.92.
    assert found.nights_needed == (1, 1, 3)


@pytest.mark.parametrize(
    ("histories", "why"),
    [
        ([(9, 0, 0)] * 3, "it was not found"),
        ([(9, 8, 2), (9, 8, 2)], "it was verified on 4 nights, and an estimate needs 5"),
        ([(9, 8, 8), (9, 8, 0)], "it was verified on only one visit to one site"),
        ([(9, 1, 1)] * 6, "it was never found on two nights of one visit"),
        ([(9, 4, 4), (9, 1, 1)], None),
    ],
)
def test_it_says_when_the_finds_cannot_tell(histories, why):
    assert why_no_estimate(History(*each) for each in histories) == why
