"""The immutable model and its report, and their one stored form."""
