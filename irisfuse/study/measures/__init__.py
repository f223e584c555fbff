"""Scored pairs, and the error rates, curves and intervals that are measured on them."""
