"""The eigenproblem and the exponential of any square matrix."""
