"""The Open Inference Protocol and KServe V1, with their tensors."""
