"""What raw cells mean: their types, and their values."""
