"""The ONNX Runtime engine: our own graphs, cache and search."""
