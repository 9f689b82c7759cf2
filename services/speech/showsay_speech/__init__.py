"""Speech encoding, transcription, command recognition and concatenative synthesis."""
