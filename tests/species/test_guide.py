import pytest

from edge_classify.detect.call_measurements import Call
from edge_classify.names import group_of
from edge_classify.report.pages import render
from edge_classify.sound.event_sound import Sound, calls_in
from edge_classify.species.guide import compare_with_guide, guide_entries
from tests.support.surveys import RATE, call, tones


def compared(khz, duration_s):
    """Compare a synthetic level call, as it is measured from its sound."""
    event = call("small_mammal", 0.2, duration_s, khz=khz)
    return compare_with_guide(calls_in(Sound(tones([event]), RATE, 0), event))


def test_every_figure_has_a_source_and_an_entry_without_one_says_that_none_was_found():
    for entry in guide_entries():
        assert group_of(entry.english) in (None, entry.group), entry
        assert group_of(entry.animal) == entry.group, entry
        assert all(0 < least <= most for least, most in filter(None, [entry.khz, entry.ms])), entry
        assert entry.khz or (entry.figures == "No figures found" and not entry.ms), entry
        if entry.source:
            assert entry.address.startswith("https://"), entry
        else:
            assert entry.description.startswith("No published") and not entry.khz, entry


@pytest.mark.parametrize(
    ("khz", "duration_s", "fits", "does_not"),
    [
        (22, 0.5, "Brown rat, long level call", "Noctule, level echolocation call"),
        (21, 0.02, "Noctule, level echolocation call", "Brown rat, long level call"),
        (36, 0.05, "Wood mouse, typical call", "Hazel dormouse, rising call"),
    ],
)
def test_pitch_and_length_both_decide_what_fits(khz, duration_s, fits, does_not):
    found = compared(khz, duration_s)
    assert found.measured.peak_khz == pytest.approx(khz, abs=0.5)
    assert fits in [entry.title for entry in found.fitting]
    assert does_not in [entry.title for entry in found.others]
    assert len(found.fitting + found.others + found.without_figures) == len(guide_entries())
    assert "Harvest mouse" in [entry.title for entry in found.without_figures]


def test_nothing_fits_an_event_whose_calls_cannot_be_measured():
    found = compare_with_guide([])
    assert (found.measured, found.fitting) == (None, [])


def test_brief_rustling_among_a_mouses_whistles_is_not_measured():
    def sound(khz, duration_s):
        return Call(0, duration_s, *[1000 * khz] * 5, None)

    whistles = [sound(khz, 0.04) for khz in (63, 68, 78)]
    comparison = compare_with_guide([*whistles, *(sound(k, 0.01) for k in (12, 16, 19, 25))])
    assert (comparison.measured.calls, comparison.measured.peak_khz) == (3, 68)
    assert "House mouse" in {entry.english for entry in comparison.fitting}


@pytest.mark.parametrize(
    ("khz", "duration_s", "remark"),
    [
        (25, 0.5, ""),
        (34, 0.5, "this event's peak is just outside"),
        (25, 0.25, "this event's duration is just outside"),
    ],
)
def test_a_call_that_fits_only_with_leeway_is_marked(khz, duration_s, remark):
    found = compare_with_guide([Call(0, duration_s, *[1000 * khz] * 5)])
    [rat] = [each for each in found.fitting if each.title == "Brown rat, long level call"]
    assert rat.near_miss(found.measured) == remark


@pytest.mark.parametrize(("last_ms", "interval_ms"), [(100, 131), (196, None)])
def test_the_interval_is_of_the_main_calls_and_never_shorter_than_they_are(last_ms, interval_ms):
    sounds = [(0, 100, 40), (110, 5, 12), (131, last_ms, 41)]
    calls = [Call(at / 1000, ms / 1000, *[1000 * khz] * 5) for at, ms, khz in sounds]
    assert compare_with_guide(calls).measured.interval_ms == pytest.approx(interval_ms)


def test_the_line_of_measurements_gives_the_peak_that_the_guide_compared():
    sounds = [(0, 100, 34), (110, 5, 12), (118, 5, 13), (125, 4, 14), (131, 196, 34)]
    calls = [Call(at / 1000, ms / 1000, *[1000 * khz] * 5) for at, ms, khz in sounds]
    main = compare_with_guide(calls).measured
    line = " ".join(render("calls.html", "edge_classify.app", count=5, main=main).split())
    assert "5 calls</b>, medians of the main 2: 148 ms long · peak <b>34.0" in line
