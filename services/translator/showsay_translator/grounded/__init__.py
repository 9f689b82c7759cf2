"""The `grounded` engine: learns words and grammar from utterances and their meanings, without transcripts."""
