"""Reading a request's body: JSON, a form or a file."""
