"""Losses of one row. A loss knows no design matrix."""
