"""Facts about a program that the later stages need."""
