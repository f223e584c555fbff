"""Methods compared fairly: protocols, splits by subject, and the results over all splits."""
