"""Answering with trained models: commands, descriptions, transcripts and translations."""
