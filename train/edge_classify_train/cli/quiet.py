"""Starting TensorFlow without its messages to programmers."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def tensorflow_starting_quietly() -> Iterator[None]:
    """Wrap the imports that load TensorFlow. Exceptions, and all later messages, still show."""
    from edge_classify.detect.network import muted_stderr

    with muted_stderr():
        yield
        import tensorflow as tf

        # It looks for a GPU only once, and reports having none as an error.
        tf.config.list_physical_devices()
