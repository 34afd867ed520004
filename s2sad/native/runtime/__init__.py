"""What native modules import: Numba extensions that are lowered into the kernel which calls them."""
