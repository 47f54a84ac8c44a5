"""Decoder-only models on ONNX Runtime."""
