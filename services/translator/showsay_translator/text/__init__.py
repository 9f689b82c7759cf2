"""Four translators of token sequences, as in Thu et al. README.md explains the methods."""
