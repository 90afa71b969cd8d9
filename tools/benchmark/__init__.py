"""Time ``solvers`` beside the libraries that are installed: ``python -m tools.benchmark``."""
