"""The phonetic typewriter: audio to timed syllables."""
