"""Inspecting and editing what a learner has learned."""
