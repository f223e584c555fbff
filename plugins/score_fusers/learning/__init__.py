"""What the fusers that learn are built from: standard scores, kernels, mixtures and solvers."""
