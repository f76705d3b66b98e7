import numpy as np
import pytest

from edge_classify.detect.boxes import PictureBox, enclose, find_boxes, whole_boxes
from edge_classify.detect.front_end import FrontEnd
from edge_classify.detect.views import captioned, cut, score_views
from edge_classify.detect.windows import Window, windows
from tests.support.sounds import add_call, noise

RATE = 16_000
FRONT_END = FrontEnd(
    frame_s=0.016,
    frames_per_column=1,
    columns=250,
    bands=128,
    high_hz=8000,
    range_db=80,
    min_sample_rate=RATE,
    view="boxes",
)


def sound(*calls, seconds=2.02):
    """Each call is (start in seconds, length, pitch) and perhaps a level."""
    samples = 4 * noise(seconds, RATE)
    for at_s, length_s, pitch_hz, *level in calls:
        add_call(samples, at_s, length_s, pitch_hz, RATE, *level)
    return samples


def first_window(*calls):
    return next(windows(sound(*calls), RATE, FRONT_END))


def boxes_of(*calls, join_s=0):
    front_end = FRONT_END.model_copy(update={"join_s": join_s})
    return find_boxes(first_window(*calls).picture, front_end)


def test_a_box_has_the_times_and_frequencies_of_its_sound():
    [box] = boxes_of((0.5, 0.4, lambda along: 2000 + 1000 * along))
    assert [0.008 * box.first_column, 0.008 * box.end_column] == pytest.approx([0.5, 0.9], abs=0.03)
    assert [62.5 * box.first_band, 62.5 * box.end_band] == pytest.approx([2000, 3000], abs=250)


def test_a_minute_of_hiss_has_no_sounds():
    found = [whole_boxes(each, FRONT_END) for each in windows(sound(seconds=60), RATE, FRONT_END)]
    assert len(found) > 50
    assert not any(found)


def test_harmonics_are_one_sound_but_overlapping_voices_are_two():
    assert len(boxes_of((0.5, 0.4, 1500), (0.5, 0.4, 3000), (0.5, 0.4, 4500))) == 1
    assert len(boxes_of((0.5, 0.4, 1500), (0.75, 0.5, 4000))) == 2


def test_notes_are_joined_only_when_asked_and_only_within_a_band():
    notes = [(0.3, 0.1, 2000), (0.5, 0.1, 2000), (0.7, 0.1, 2000), (0.9, 0.1, 6000)]
    assert len(boxes_of(*notes)) == 4
    phrase, other = boxes_of(*notes, join_s=0.15)
    assert phrase.columns * 0.008 == pytest.approx(0.5, abs=0.04)
    assert other.first_band > phrase.end_band


def test_notes_that_an_echo_connects_are_parted():
    assert len(boxes_of((0.3, 0.2, 2000, 0.5), (0.4, 0.4, 2000, 0.01), (0.7, 0.2, 2000, 0.5))) == 2


@pytest.mark.parametrize("at_s", [0, 0.85, 1.9, 2.95, 3.7])
def test_a_sound_is_seen_whole_and_never_in_part_wherever_it_lies(at_s):
    every = windows(sound((at_s, 0.3, 2000), seconds=4.2), RATE, FRONT_END)
    lengths_s = [0.008 * box.columns for each in every for box in whole_boxes(each, FRONT_END)]
    assert lengths_s
    assert lengths_s == pytest.approx([0.3] * len(lengths_s), abs=0.04)


def test_one_box_encloses_everything_loud_and_an_empty_picture_has_one_too():
    box = enclose(first_window((0.2, 0.1, 1000), (1.5, 0.1, 5000)).picture, FRONT_END)
    assert box.columns * 0.008 == pytest.approx(1.4, abs=0.04)
    assert enclose(np.zeros(FRONT_END.shape, np.float32), FRONT_END) == PictureBox(0, 250, 0, 128)


def test_a_view_fills_the_picture_whatever_the_loudness():
    views = []
    for level in (0.1, 0.8):
        picture = first_window((0.5, 0.3, lambda along: 2000 + 2000 * along, level)).picture
        views.append(cut(picture, *find_boxes(picture, FRONT_END), FRONT_END))
    assert views[0][30].argmax() < 35 and views[0][220].argmax() > 93
    assert np.abs(views[0] - views[1]).mean() < 0.05


def test_the_caption_says_how_long_and_how_high():
    shown = captioned(np.zeros((256, 128), np.float32), PictureBox(10, 26, 32, 96))
    assert shown[0, :3] == pytest.approx([0.5, 0.25, 0.75])
    assert np.count_nonzero(shown) == 3


@pytest.mark.parametrize(
    ("columns", "first_column", "is_scored"),
    [((230, 256), 0, False), ((0, 30), 128, False), ((0, 30), 0, True), ((100, 256), 128, True)],
)
def test_a_whole_window_is_not_scored_on_a_part_of_a_sound_that_its_neighbour_holds(
    columns, first_column, is_scored
):
    front_end = FRONT_END.model_copy(update={"view": "window"})
    picture = np.zeros(front_end.shape, np.float32)
    picture[slice(*columns), 40:50] = 0.8
    window = Window(first_column, front_end.columns, picture.copy)
    assert score_views(lambda _: np.ones((1, 1, 1)), 1, window, front_end).max() == is_scored


def test_each_box_is_scored_in_its_own_cells():
    def high_or_low(view):
        return np.array([[[view[0, 1] < 0.4, view[0, 1] >= 0.4]]], np.float32)

    scores = score_views(
        high_or_low, 2, first_window((0.4, 0.4, 1200), (0.7, 0.6, 6200)), FRONT_END
    )
    assert scores[[60, 94, 150], 2].tolist() == [[1, 0], [1, 0], [0, 0]]
    assert scores[[60, 94, 150], 12].tolist() == [[0, 0], [0, 1], [0, 1]]
