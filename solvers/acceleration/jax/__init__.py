"""Going under JAX's primitives."""
