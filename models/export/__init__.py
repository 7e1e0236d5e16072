"""A model in the forms that other programs take: JSON, which comes back, and ONNX and SQL, which don't."""
