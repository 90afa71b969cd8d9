"""Derivatives. Each formula is written once, over an `Algebra` that a kind of array supplies."""
