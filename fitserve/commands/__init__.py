"""The commands of `fitserve`. Each imports what it needs as it runs, so that help answers at once."""
