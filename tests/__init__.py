"""A package, so that one of this name that a dependency installs can't take its place."""
