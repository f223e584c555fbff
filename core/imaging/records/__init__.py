"""Readers of the standard records that ID systems exchange iris images in."""
