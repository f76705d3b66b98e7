"""Synthetic sound, for training and for stress tests. It never counts towards accuracy."""
