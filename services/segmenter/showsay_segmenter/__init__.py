"""Unsupervised word segmentation and clustering of speech."""
