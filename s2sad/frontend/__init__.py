"""From a Python function to IR, by running its syntax tree on kinds instead of numbers."""
