"""The web console: a NiceGUI client of ptmove."""
