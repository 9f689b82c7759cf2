"""Translation between speech or text and meaning, and grounding of meanings in scenes."""
