"""The operations, by family: each one's declaration, array function and derivative."""
