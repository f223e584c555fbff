"""The plugin contracts, the hooks that announce plugins, and the registry that finds them."""
