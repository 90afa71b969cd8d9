"""Going under `cupy.linalg`."""
