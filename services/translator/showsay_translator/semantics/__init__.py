"""Inference over meanings, scenes and labels, independent of any speech or text engine."""
