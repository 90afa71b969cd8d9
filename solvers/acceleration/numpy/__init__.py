"""Going under `numpy.linalg`."""
