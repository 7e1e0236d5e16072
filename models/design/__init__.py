"""Columns to terms: a frozen encoding, learnt once, that training and serving share."""
