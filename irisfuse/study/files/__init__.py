"""Reading score files in their many layouts, and writing results safely."""
