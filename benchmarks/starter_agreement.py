"""How often the bundled int8 model and its float weights decide alike, on unseen recordings.

python benchmarks/starter_agreement.py CORPUS/evaluate
"""

import sys
from functools import partial
from pathlib import Path

from edge_classify.detect.model import Model
from edge_classify_quantize.agreement import compare, score_both
from edge_classify_quantize.pictures import pictures_of, usable_recordings
from edge_classify_quantize.prediction import predict
from edge_classify_train.networks.slim import slim_conv10
from edge_classify_train.networks.weights import BUNDLED_WEIGHTS, load_weights


def main(recordings: Path) -> None:
    model = Model.load()
    info = model.info
    parent = slim_conv10(info.front_end.shape, len(info.labels), features=True)
    load_weights(parent, BUNDLED_WEIGHTS)
    pictures = pictures_of(usable_recordings([recordings], info.front_end), info.front_end)
    result = compare(
        score_both(partial(predict, parent), model, pictures), info.labels, info.thresholds
    )
    print(f"All labels decided alike in {result.agreement:.2%} of {result.windows} windows")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
