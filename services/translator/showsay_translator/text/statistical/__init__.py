"""The `phrase` and `hiero` engines."""
