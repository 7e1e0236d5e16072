"""Columns to slots: the kinds of term, one a file, and the frozen design that holds them."""
