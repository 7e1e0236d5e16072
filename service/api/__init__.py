"""HTTP: one thin router a resource, and the middleware in front of them."""
