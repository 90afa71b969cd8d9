"""QR by strips of columns that clusters hold in registers, on the matrix instruction."""

from solvers.kernels.gpu.strip_qr.plans import geqrf, larft, most_rows, ormqr, packed_layout

__all__ = ["geqrf", "larft", "most_rows", "ormqr", "packed_layout"]
