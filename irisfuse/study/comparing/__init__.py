"""A data set's images, segmented once and compared in all pairs, here or on a cluster."""
