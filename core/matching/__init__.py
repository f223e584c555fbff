"""Comparing probes with references, in full or by way of a shortlist."""
