"""Builders of request messages from paths, arrays and lesson rows."""
