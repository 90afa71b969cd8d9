"""JAX: a native handler or a callback on XLA's buffers, inside primitives that it can transform."""
