"""From a spec and a table to a fitted model."""
