"""The results folder: its database and its clips."""
