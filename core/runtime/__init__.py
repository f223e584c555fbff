"""Compiled code, threads and worker processes."""
