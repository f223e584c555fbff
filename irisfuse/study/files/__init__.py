"""Score files and fitted fusers, read and written."""
