"""Passes that make derivative code short and fast without changing what it computes."""
