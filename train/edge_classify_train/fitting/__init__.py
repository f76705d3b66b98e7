"""What every method of fitting shares."""
