"""Derivatives kept on disk between processes. Finding one imports nothing of the compiler."""
