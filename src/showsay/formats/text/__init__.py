"""The two written forms that the text translators work between: syllables and conceptual structures."""
