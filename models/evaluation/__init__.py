"""What scored rows say of a model: metrics, diagnosis and drift."""
