"""What can be said of a fit: validation, inference, intervals, metrics and diagnosis."""
