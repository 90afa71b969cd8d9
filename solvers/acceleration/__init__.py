"""`accelerate`: our kernels under the linear algebra of programs that do not call us."""
