"""How often the bundled int8 model and its float parent decide alike, on unseen recordings.

    python benchmarks/starter_agreement.py CORPUS/evaluate PARENT.keras [MODEL.tflite]

The starter recipe writes the parent beside the model.
"""

import sys
from pathlib import Path

from edge_classify.detect.model import Model
from edge_classify_quantize.agreement import compare, score_both
from edge_classify_quantize.pictures import pictures_of, usable_recordings
from edge_classify_quantize.saved import load_network


def main(recordings: Path, parent: Path, model_path: Path | None = None) -> None:
    model = Model.load(model_path)
    info = model.info
    pictures = pictures_of(usable_recordings([recordings], info.front_end), info.front_end)
    scores = score_both(load_network(parent, info), model, pictures)
    result = compare(scores, info.labels, info.thresholds)
    print(f"All labels decided alike in {result.agreement:.2%} of {result.windows} windows")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
