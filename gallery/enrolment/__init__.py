"""Getting images into the gallery: their quality and identity checks, and the transaction."""
