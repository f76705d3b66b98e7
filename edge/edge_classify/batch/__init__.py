"""Feed the detector from the files of a card or an archive."""
