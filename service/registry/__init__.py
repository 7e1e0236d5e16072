"""What the service has stored: the catalog, and the datasets, versions and aliases that it records."""
