"""Rows in blocks, the engine that runs functions over them, and the objective that solvers minimise."""
