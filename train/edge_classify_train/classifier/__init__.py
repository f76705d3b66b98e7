"""The default method: a network trained on the user's own windows."""
