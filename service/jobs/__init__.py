"""Work that outlasts a request: the queue, which is kept in the catalog, and the workers."""
