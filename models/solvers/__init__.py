"""Ways to minimise an objective. A solver knows no loss."""
