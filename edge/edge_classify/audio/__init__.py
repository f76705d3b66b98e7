"""Blocks of samples, from a file, a ring buffer or a microphone."""
