import numpy as np
import pytest
import tensorflow as tf

from edge_classify_train.dataset.targets import ABSENT, NO_SPECIES, PRESENT, UNSURE
from edge_classify_train.training.losses import located_loss, species_loss, with_teacher


def test_unsure_cells_cost_nothing_and_false_alarms_cost_as_the_recipe_says():
    def loss(target, logit):
        targets, logits = np.full((1, 16, 8, 1), ABSENT), np.full((1, 16, 8, 1), -20, np.float32)
        targets[0, 1, 1], logits[0, 1, 1] = target, logit
        return float(located_loss(false_alarm_weight=3, confusion_weight=1)(targets, logits)[0])

    assert loss(UNSURE, 5) == pytest.approx(0, abs=1e-6)
    assert loss(PRESENT, 20) == pytest.approx(0, abs=1e-6)
    assert loss(ABSENT, 5) > 2.5 * loss(PRESENT, -5) > 10


def test_a_wrong_label_beside_another_label_s_call_costs_as_a_confusion():
    targets, logits = np.full((2, 16, 8, 2), ABSENT), np.full((2, 16, 8, 2), -20, np.float32)
    logits[:, 1, 1, 0] = 4
    targets[1, 1, 1, 1], logits[1, 1, 1, 1] = PRESENT, 20
    alone, beside = np.asarray(located_loss(4, 0.5)(targets, logits))
    assert alone - beside == pytest.approx(3.5 * 10, rel=1e-3)


def test_features_are_marked_by_whether_they_pair_the_species():
    species = np.array([7, 7, 9, 9, NO_SPECIES]).reshape(5, 1, 1)

    def losses(*axes):
        return np.asarray(species_loss(species, np.eye(3, dtype=np.float32)[[*axes], None, None]))

    assert losses(0, 0, 1, 1, 0) == pytest.approx(np.zeros(5), abs=1e-3)
    assert losses(0, 1, 0, 1, 2) == pytest.approx([10, 10, 10, 10, 0], abs=0.01)


def test_a_network_is_drawn_to_its_teacher_and_the_teacher_only_to_the_labels():
    targets = np.full((1, 2, 2, 1), UNSURE)
    logits = tf.Variable(np.broadcast_to(np.float32([-1, 2]), (1, 2, 2, 2)))
    with tf.GradientTape() as tape:
        loss = with_teacher(lambda targets, logits: 0)(targets, logits)
    own, teachers = np.moveaxis(tape.gradient(loss, logits), -1, 0)
    assert (own < 0).all() and not teachers.any()
    agreeing = np.full((1, 2, 2, 2), 0.7, np.float32)
    assert abs(float(with_teacher(lambda targets, logits: 0)(targets, agreeing)[0])) < 1e-4
