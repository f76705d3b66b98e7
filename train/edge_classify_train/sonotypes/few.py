"""When a library is so small that transfer learning does better than training from scratch."""

from collections import Counter
from contextlib import suppress
from statistics import median

from edge_classify.audio.limits import BadAudio
from edge_classify.store.labels import is_negative
from edge_classify_train.data.audio import open_entry, sample_rate_of
from edge_classify_train.data.library import Library
from edge_classify_train.data.split import examples_in

RECIPE = "few-examples"
_MOST_EXAMPLES = 20
_ULTRASONIC_RATE = 96_000


def suits(library: Library) -> bool:
    """For audible sound only, on which the two have been compared."""
    counts: Counter[str] = Counter()
    for entry in library.entries:
        counts.update(examples_in(entry))
    targets = [count for label, count in counts.items() if not is_negative(label)]
    if not targets or median(targets) > _MOST_EXAMPLES:
        return False
    rates = []
    for entry in library.entries:
        with suppress(BadAudio):  # Fitting will say why.
            rates.append(sample_rate_of(open_entry(entry)))
    return bool(rates) and median(rates) < _ULTRASONIC_RATE
