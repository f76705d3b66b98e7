"""Feed the detector from a microphone, unattended."""
