"""Tracking of objects through a recording, from color and optional depth."""
