"""Linear systems, general and triangular."""
