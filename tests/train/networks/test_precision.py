import keras
import numpy as np

from edge_classify_train.networks.catalogue import build_network
from edge_classify_train.networks.choice import NetworkChoice
from edge_classify_train.networks.precision import convolving_in_bfloat16


def test_half_precision_rounds_only_while_it_lasts():
    keras.utils.set_random_seed(0)
    network = build_network(NetworkChoice(name="conv2", width=0.1), (32, 32), 2)
    pictures = np.random.default_rng(0).random((4, 32, 32, 1), np.float32)
    exact = network(pictures).numpy()
    with convolving_in_bfloat16(network):
        rounded = network(pictures).numpy()
    assert 1e-5 < np.abs(rounded - exact).max() < 0.03
    assert (network(pictures).numpy() == exact).all()
