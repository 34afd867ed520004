"""The last changes to NumPy code, made on a copy when it is printed. What they leave cannot be differentiated again."""
