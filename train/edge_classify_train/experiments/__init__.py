"""Studies: many small fits that differ in one thing, repeated, and summarised."""
