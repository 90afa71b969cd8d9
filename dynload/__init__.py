"""Lazy cffi bindings to LAPACK and to NVIDIA's and AMD's dense linear algebra.

Importing this package opens and parses nothing. Each library is found on its first use.

>>> from dynload import lapack
>>> n, info = lapack.ffi.new("lapack_int *", 2), lapack.ffi.new("lapack_int *")
>>> a = lapack.ffi.new("double[]", [4, 2, 2, 10])
>>> lapack.checked.dpotrf(b"L", n, a, n, info)
>>> a[0], a[1], a[3]
(2.0, 1.0, 3.0)
"""

from dynload import enforce
from dynload.errors import LoadError, StatusError
from dynload.lazy import exported as __getattr__  # noqa: F401
from dynload.lazy import exported_names as __dir__  # noqa: F401
from dynload.library import Library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from dynload.libraries.cublas import cublas
    from dynload.libraries.cusolver import cusolver
    from dynload.libraries.hip import hip
    from dynload.libraries.hiprtc import hiprtc
    from dynload.libraries.lapack import lapack
    from dynload.libraries.rocblas import rocblas
    from dynload.libraries.rocsolver import rocsolver

__all__ = [
    "Library",
    "LoadError",
    "StatusError",
    "cublas",
    "cusolver",
    "enforce",
    "hip",
    "hiprtc",
    "lapack",
    "rocblas",
    "rocsolver",
]
