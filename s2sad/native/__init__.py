"""From IR to the text of a Numba module."""
