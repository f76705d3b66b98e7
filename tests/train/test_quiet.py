import os
import subprocess
import sys

SCRIPT = """
import os
from edge_classify_train.cli.quiet import tensorflow_starting_quietly

with tensorflow_starting_quietly():
    import tensorflow as tf
tf.ones(2) + 1
os.write(2, b"A later error")
"""


def test_having_no_gpu_is_not_shown_as_an_error_but_later_errors_are():
    """Many people set this level for other programs, and it lets TensorFlow's errors through."""
    environment = os.environ | {"TF_CPP_MIN_LOG_LEVEL": "2"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], env=environment, capture_output=True, text=True, check=True
    )
    assert done.stderr == "A later error"
