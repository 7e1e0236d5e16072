"""Loaded models, and the way from a request's rows to its predictions: the hot path."""
