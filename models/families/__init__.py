"""The kinds of target, one a file, with their links and losses."""
