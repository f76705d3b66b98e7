"""What a fit or a test found, for people to read."""
