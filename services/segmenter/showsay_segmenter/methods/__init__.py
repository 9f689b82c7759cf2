"""The segmentation methods, each of which returns a `Segmentation`."""
