"""From recordings to windows that hold a call, kept on disk and drawn at random."""
