"""The work of the routes that predict. It needs no FastAPI, so a new process answers before that is imported."""
