"""Labelled recordings: reading them as users keep them, splitting them, cutting them up."""
