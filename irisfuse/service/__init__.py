"""A gallery over HTTP, for doors and kiosks. It needs the extra `service`."""
