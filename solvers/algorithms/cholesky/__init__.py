"""The Cholesky factorisation, and what is solved with it."""
