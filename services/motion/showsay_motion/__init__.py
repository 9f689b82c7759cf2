"""Motion learning, recognition and planning with reference-point-dependent HMMs."""
