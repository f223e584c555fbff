"""What a gallery needs over the years: a new model, a second site, and people's rights."""
