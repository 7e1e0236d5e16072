"""Turn a table into a served regression model."""
