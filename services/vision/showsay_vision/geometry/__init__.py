"""Depth geometry: point clouds, the table plane, surface patches and object shapes."""
