"""Typed tables, on disk or in memory."""
