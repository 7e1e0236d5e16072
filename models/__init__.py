"""The mathematics: from typed columns to a fitted model and its predictions."""
