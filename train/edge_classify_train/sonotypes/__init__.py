"""Sound types from very few examples, after Sun et al. (2022)."""
