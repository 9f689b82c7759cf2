"""Pretrained networks: loading, conversion to ONNX, and typed wrappers."""
