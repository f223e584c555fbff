"""Checks and a scaffold for plugin authors."""
