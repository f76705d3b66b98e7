"""The one detector: samples, spectrogram, windows, scores, events."""
