"""The checks of each kind of plugin against its contract."""
