"""A version as a JSON document, and back."""
