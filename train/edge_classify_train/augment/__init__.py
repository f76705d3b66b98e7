"""Augmentation of power spectrograms, in which filters multiply and independent sounds add."""
