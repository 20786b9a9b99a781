"""Starts programs with the hooks in place."""
