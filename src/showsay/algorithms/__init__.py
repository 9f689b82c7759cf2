"""Numeric algorithms that several packages share: pure functions of arrays."""
