"""How far to trust an estimate: standard errors, intervals and separation."""
