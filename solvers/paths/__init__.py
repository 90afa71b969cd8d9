"""The choice of a path for each problem, and the algorithms that are written once for all devices."""
