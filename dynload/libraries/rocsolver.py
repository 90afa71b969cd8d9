"""rocSOLVER's dense routines. They take rocBLAS's handle and return its status."""

from __future__ import annotations

from dynload.libraries.rocblas import STATUSES, rocblas
from dynload.libraries.rocm import RocmLibrary
from dynload.prototypes import read_families
from dynload.system import names

TYPES = """
typedef uint32_t rocblas_layer_mode_flags;
typedef enum { rocblas_forward_direction = 171, rocblas_backward_direction = 172 } rocblas_direct;
typedef enum { rocblas_column_wise = 181, rocblas_row_wise = 182 } rocblas_storev;
typedef enum {
    rocblas_svect_all = 191, rocblas_svect_singular = 192, rocblas_svect_overwrite = 193,
    rocblas_svect_none = 194
} rocblas_svect;
typedef enum { rocblas_outofplace = 201, rocblas_inplace = 202 } rocblas_workmode;
typedef enum {
    rocblas_evect_original = 211, rocblas_evect_tridiagonal = 212, rocblas_evect_none = 213
} rocblas_evect;
typedef enum {
    rocblas_eform_ax = 221, rocblas_eform_abx = 222, rocblas_eform_bax = 223
} rocblas_eform;
typedef enum {
    rocblas_erange_all = 231, rocblas_erange_value = 232, rocblas_erange_index = 233
} rocblas_erange;
typedef enum { rocblas_eorder_blocks = 241, rocblas_eorder_entire = 242 } rocblas_eorder;
typedef enum { rocblas_esort_none = 251, rocblas_esort_ascending = 252 } rocblas_esort;
typedef enum {
    rocblas_srange_all = 261, rocblas_srange_value = 262, rocblas_srange_index = 263
} rocblas_srange;
typedef enum {
    rocsolver_alg_mode_gpu = 291, rocsolver_alg_mode_hybrid = 292, rocsolver_alg_mode_mixed = 293
} rocsolver_alg_mode;
typedef enum {
    rocsolver_norm_type_one = 301, rocsolver_norm_type_frobenius = 302,
    rocsolver_norm_type_infinity = 303, rocsolver_norm_type_max = 304
} rocsolver_norm_type;
typedef enum {
    rocsolver_function_bdsqr = 401, rocsolver_function_gesvd = 402, rocsolver_function_sterf = 403,
    rocsolver_function_steqr = 404, rocsolver_function_syev_heev = 405
} rocsolver_function;
"""

DECLARATIONS = TYPES + read_families(
    "rocsolver", "handle qr lu cholesky indefinite hermitian generalised svd"
)


def _batch_forms(strided: str) -> list[str]:
    """The three forms of a routine that is written in its ``<_strided_batched>`` one.

    The plain form has no strides and no count. The ``_batched`` form takes the matrices A, B, C
    and Z as arrays of pointers, and everything else with its stride.
    """
    head, bracket, rest = strided.partition("(")
    given = [" ".join(each.split()) for each in rest.removesuffix(")").split(",")]
    plain = [each for each in given[:-1] if not each.startswith("rocblas_stride")]
    arrays = {f"<T> *{name}": f"<T> *const {name}[]" for name in "ABCZ"}
    dropped = {f"rocblas_stride stride{name}" for name in "ABCZ"}
    batched = [arrays.get(each, each) for each in given if each not in dropped]
    return [
        head.replace("<_strided_batched>", suffix) + (bracket and f"({', '.join(parameters)})")
        for suffix, parameters in [("", plain), ("_batched", batched), ("_strided_batched", given)]
    ]


class Rocsolver(RocmLibrary):
    _base = rocblas
    _marks = {"<_strided_batched>": _batch_forms, **RocmLibrary._marks}  # noqa: RUF012


rocsolver = Rocsolver(
    "rocsolver",
    names("librocsolver.so", windows="rocsolver.dll"),
    DECLARATIONS,
    includes=[rocblas],
    check=STATUSES.check,
)
