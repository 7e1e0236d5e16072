"""The REST service around the models."""
