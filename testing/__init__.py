"""Builders, corpora and fakes that tests/ and benchmarks/ share."""
