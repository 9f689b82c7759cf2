"""Acoustic models of words and of the speech between them."""
