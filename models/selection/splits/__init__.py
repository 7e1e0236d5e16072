"""Ways to deal rows into folds, one a file."""
