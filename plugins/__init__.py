"""The built-in methods. They load by entry point, as any other plugin does."""
