"""The orchestrator: owns the store and calls the workers."""
