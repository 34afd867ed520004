"""The general path: code that the compiler cannot handle runs as it is, and each operation is recorded."""
