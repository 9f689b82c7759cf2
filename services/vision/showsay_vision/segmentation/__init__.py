"""Instance segmentation of one frame, from color and optional depth."""
