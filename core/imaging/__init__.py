"""Reading images, unwrapping the iris, and drawing pictures of the results."""
