"""The commands of `python -m solvers`."""
