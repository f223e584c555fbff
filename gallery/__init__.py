"""Enrolled eyes in one SQLite file: enrol, verify, identify."""

from irisfuse.gallery.gallery import Gallery

__all__ = ["Gallery"]
