"""Finding and grouping the sounds in recordings that nobody has labelled."""
