"""Values, contracts, and the way from an image to a decision."""
