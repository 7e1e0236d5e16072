"""The OpenAPI document, with the shapes and examples that FastAPI can't derive."""
