"""Scores, metrics, training and comparative studies."""
