"""Formulas over operations and elementwise steps, written once for every kind of array."""
