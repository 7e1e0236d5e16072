"""The options of a fit, the presets, and resolving them against a table's columns."""
