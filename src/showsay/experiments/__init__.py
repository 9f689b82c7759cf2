"""The papers' experiments, run through the ordinary client."""
