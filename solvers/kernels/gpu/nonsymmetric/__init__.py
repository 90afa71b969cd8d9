"""The non-symmetric eigenproblem. The CPU's native library is built from the same headers."""
