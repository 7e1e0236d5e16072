"""The parent process: it starts the others, and looks after the home."""
