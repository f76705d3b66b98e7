"""The settings file that the batch and the station share."""
