"""A version as one HTML file, for a reviewer."""
