"""Turn a Keras network into an int8 model file, and prove that the two still agree."""
