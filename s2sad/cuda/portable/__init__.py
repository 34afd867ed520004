"""One module for NumPy and CuPy arrays. It carries no runtime, so it must keep to what the two libraries do alike."""
