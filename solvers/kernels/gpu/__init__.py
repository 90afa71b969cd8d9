"""GPU kernels, from sources that CUDA and HIP share, compiled on first use.

Each family is a folder: its `.cu` files, and Python functions that take a runtime and a problem and
return a plan, or None if the problem does not fit.
"""
