"""Growing a library: finding more calls like a few examples, by spectrogram correlation."""
