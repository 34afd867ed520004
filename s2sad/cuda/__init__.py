"""Derivatives on CuPy arrays. Only `runtime` imports CuPy, so a module for a GPU can be printed anywhere."""
