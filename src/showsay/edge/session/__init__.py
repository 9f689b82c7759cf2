"""The record and run sessions: capture, endpoint detection and the command loop."""
