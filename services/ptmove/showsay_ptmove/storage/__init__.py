"""The store in the home directory. docs/architecture.md describes its format."""
