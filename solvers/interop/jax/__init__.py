"""JAX: a callback on XLA's buffers, inside primitives that JAX can transform."""
