"""Data sets, augmentation, networks, fitting, metrics and experiments."""
