"""Audio to feature frames."""
