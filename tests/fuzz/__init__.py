"""Random programs, and what must hold for each."""
