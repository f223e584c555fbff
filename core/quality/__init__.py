"""Measures of an image: what is unusable, and what is too poor to enrol."""
