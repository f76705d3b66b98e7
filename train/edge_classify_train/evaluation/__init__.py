"""Testing any model file on labelled recordings, through the detector that the Pi runs."""
