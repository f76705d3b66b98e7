"""The method behind the bundled model: real and synthetic sound, mixed into labelled scenes."""
