"""Code that `hough` and `ellipse` share: finding edges, boundaries and occlusions."""
