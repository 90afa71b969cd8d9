"""The CPU's native library: its sources, its build, and the planners that call it."""
