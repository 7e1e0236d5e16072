"""The web pages: the console, and the reference at /docs."""
