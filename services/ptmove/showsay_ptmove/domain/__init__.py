"""ptmove's immutable domain types. Nothing here calls a worker or touches the disk."""
