"""Choosing on held-out rows: the folds, and the search for alpha, degree and thresholds."""
