"""The matrix exponential."""
