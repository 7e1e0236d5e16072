"""Files of each format, as batches of raw cells."""
