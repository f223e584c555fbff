"""The SQLite gallery."""
