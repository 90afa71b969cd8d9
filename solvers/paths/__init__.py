"""The choice of a path for each problem, and the algorithms that serve every device."""
