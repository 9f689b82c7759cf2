"""Search and confidence estimation."""
