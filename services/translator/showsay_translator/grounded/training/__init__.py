"""Viterbi training and incremental updates."""
