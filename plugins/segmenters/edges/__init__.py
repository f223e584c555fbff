"""What the segmenters without a network share: edges, circles and occlusions."""
