"""Appearance embeddings, and the classification and clustering of objects by them."""
