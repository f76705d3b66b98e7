import numpy as np
import pytest

from edge_classify_train.networks.emphasis import emphasis_of, variance_by_row

LABELS = np.eye(4).repeat(3, axis=0)


def embeddings():
    """Four classes call in row 0. Row 1 has louder sounds of any kind, and row 2 is quiet."""
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, 3, 200)) * np.array([0.5, 3, 0.5])[:, None]
    rows[:, 0] += LABELS @ rng.normal(size=(4, 200))
    return rows.astype(np.float16)


def test_the_row_that_examples_share_outweighs_a_louder_one():
    emphasis = emphasis_of(embeddings(), LABELS, np.arange(12))
    assert emphasis[0] > 5 * emphasis[1:].max() > 0
    variances = variance_by_row(embeddings())
    assert emphasis**2 @ variances == pytest.approx(variances.sum())


def test_what_only_one_sites_examples_share_does_not_count():
    shown, sites = embeddings(), np.arange(12) - (np.arange(12) % 3 == 1)
    shown[1::3, 1] = shown[::3, 1]
    by_site, by_clip = (emphasis_of(shown, LABELS, folds) for folds in (sites, np.arange(12)))
    assert (by_site.argmax(), by_clip.argmax()) == (0, 1)


@pytest.mark.parametrize(
    ("shown", "labels"),
    [
        (embeddings(), np.eye(12)),
        (embeddings(), np.ones((12, 1))),
        (embeddings(), np.ones((12, 0))),
        (0 * embeddings(), LABELS),
    ],
    ids=["one example of each", "one class", "only noise", "silence"],
)
def test_rows_count_alike_where_nothing_can_be_compared(shown, labels):
    emphasis = emphasis_of(shown, labels, np.arange(12))
    assert emphasis == pytest.approx(np.full(3, emphasis[0])) and emphasis[0] > 0
