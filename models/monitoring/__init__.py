"""Summing up a log of predictions and outcomes, by period and by version."""
