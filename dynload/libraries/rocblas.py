"""rocBLAS: products and triangular solves, and the handle that rocSOLVER uses too."""

from __future__ import annotations

from dynload import status
from dynload.libraries.hip import hip
from dynload.libraries.rocm import RocmLibrary
from dynload.system import names

STATUSES = status.Statuses(
    "rocblas",
    """
    typedef enum {
        rocblas_status_success = 0, rocblas_status_invalid_handle = 1,
        rocblas_status_not_implemented = 2, rocblas_status_invalid_pointer = 3,
        rocblas_status_invalid_size = 4, rocblas_status_memory_error = 5,
        rocblas_status_internal_error = 6, rocblas_status_perf_degraded = 7,
        rocblas_status_size_query_mismatch = 8, rocblas_status_size_increased = 9,
        rocblas_status_size_unchanged = 10, rocblas_status_invalid_value = 11,
        rocblas_status_continue = 12, rocblas_status_check_numerics_fail = 13,
        rocblas_status_excluded_from_build = 14, rocblas_status_arch_mismatch = 15
    } rocblas_status;
    """,
    {
        "rocblas_status_invalid_handle": status.BAD_HANDLE,
        "rocblas_status_not_implemented": status.UNSUPPORTED,
        "rocblas_status_invalid_pointer": status.BAD_ARGUMENT,
        "rocblas_status_invalid_size": status.BAD_ARGUMENT,
        "rocblas_status_memory_error": status.NO_MEMORY,
        "rocblas_status_internal_error": status.KERNEL_FAULT,
        "rocblas_status_perf_degraded": "it ran, but slowly, for want of workspace",
        "rocblas_status_size_increased": "it did not run: the handle is in a workspace query",
        "rocblas_status_size_unchanged": "it did not run: the handle is in a workspace query",
        "rocblas_status_invalid_value": "pass rocBLAS's own enums, which do not start from 0",
        "rocblas_status_excluded_from_build": status.UNSUPPORTED,
        "rocblas_status_arch_mismatch": status.WRONG_GPU,
    },
)

DECLARATIONS = """
typedef struct _rocblas_handle *rocblas_handle;
typedef int32_t rocblas_int;
typedef int64_t rocblas_stride;
typedef struct { float x, y; } rocblas_float_complex;
typedef struct { double x, y; } rocblas_double_complex;
typedef enum {
    rocblas_operation_none = 111, rocblas_operation_transpose = 112,
    rocblas_operation_conjugate_transpose = 113
} rocblas_operation;
typedef enum {
    rocblas_fill_upper = 121, rocblas_fill_lower = 122, rocblas_fill_full = 123
} rocblas_fill;
typedef enum { rocblas_diagonal_non_unit = 131, rocblas_diagonal_unit = 132 } rocblas_diagonal;
typedef enum { rocblas_side_left = 141, rocblas_side_right = 142 } rocblas_side;
typedef enum {
    rocblas_pointer_mode_host = 0, rocblas_pointer_mode_device = 1
} rocblas_pointer_mode;
typedef enum { rocblas_atomics_not_allowed = 0, rocblas_atomics_allowed = 1 } rocblas_atomics_mode;
typedef enum { rocblas_default_math = 0, rocblas_xf32_xdl_math_op = 1 } rocblas_math_mode;

/* The handle */
rocblas_status rocblas_create_handle(rocblas_handle *handle);
rocblas_status rocblas_destroy_handle(rocblas_handle handle);
rocblas_status rocblas_get_version_string(char *text, size_t length);
rocblas_status rocblas_set_stream(rocblas_handle handle, hipStream_t stream);
rocblas_status rocblas_get_stream(rocblas_handle handle, hipStream_t *stream);
rocblas_status rocblas_set_pointer_mode(rocblas_handle handle, rocblas_pointer_mode mode);
rocblas_status rocblas_get_pointer_mode(rocblas_handle handle, rocblas_pointer_mode *mode);
rocblas_status rocblas_set_atomics_mode(rocblas_handle handle, rocblas_atomics_mode mode);
rocblas_status rocblas_get_atomics_mode(rocblas_handle handle, rocblas_atomics_mode *mode);
rocblas_status rocblas_set_math_mode(rocblas_handle handle, rocblas_math_mode mode);
rocblas_status rocblas_get_math_mode(rocblas_handle handle, rocblas_math_mode *mode);
const char *rocblas_status_to_string(rocblas_status status);

/* Workspace belongs to the handle. Between start and stop, routines only report their needs. */
rocblas_status rocblas_start_device_memory_size_query(rocblas_handle handle);
rocblas_status rocblas_stop_device_memory_size_query(rocblas_handle handle, size_t *bytes);
rocblas_status rocblas_get_device_memory_size(rocblas_handle handle, size_t *bytes);
rocblas_status rocblas_set_workspace(rocblas_handle handle, void *workspace, size_t bytes);

/* Products */
rocblas_status rocblas_<t>gemm<_64>(rocblas_handle handle, rocblas_operation transA,
    rocblas_operation transB, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *A, <I> lda,
    const <T> *B, <I> ldb, const <T> *beta, <T> *C, <I> ldc);
rocblas_status rocblas_<t>gemm_batched<_64>(rocblas_handle handle, rocblas_operation transA,
    rocblas_operation transB, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *const A[], <I> lda,
    const <T> *const B[], <I> ldb, const <T> *beta, <T> *const C[], <I> ldc, <I> batch_count);
rocblas_status rocblas_<t>gemm_strided_batched<_64>(rocblas_handle handle, rocblas_operation transA,
    rocblas_operation transB, <I> m, <I> n, <I> k, const <T> *alpha, const <T> *A, <I> lda,
    rocblas_stride strideA, const <T> *B, <I> ldb, rocblas_stride strideB, const <T> *beta, <T> *C,
    <I> ldc, rocblas_stride strideC, <I> batch_count);
rocblas_status rocblas_<t>geam<_64>(rocblas_handle handle, rocblas_operation transA,
    rocblas_operation transB, <I> m, <I> n, const <T> *alpha, const <T> *A, <I> lda,
    const <T> *beta, const <T> *B, <I> ldb, <T> *C, <I> ldc);

/* Triangular systems */
rocblas_status rocblas_<t>trsm<_64>(rocblas_handle handle, rocblas_side side, rocblas_fill uplo,
    rocblas_operation transA, rocblas_diagonal diag, <I> m, <I> n, const <T> *alpha, const <T> *A,
    <I> lda, <T> *B, <I> ldb);
rocblas_status rocblas_<t>trsm_batched<_64>(rocblas_handle handle, rocblas_side side,
    rocblas_fill uplo, rocblas_operation transA, rocblas_diagonal diag, <I> m, <I> n,
    const <T> *alpha, const <T> *const A[], <I> lda, <T> *const B[], <I> ldb, <I> batch_count);
rocblas_status rocblas_<t>trsm_strided_batched<_64>(rocblas_handle handle, rocblas_side side,
    rocblas_fill uplo, rocblas_operation transA, rocblas_diagonal diag, <I> m, <I> n,
    const <T> *alpha, const <T> *A, <I> lda, rocblas_stride strideA, <T> *B, <I> ldb,
    rocblas_stride strideB, <I> batch_count);
"""


class Rocblas(RocmLibrary):
    _base = hip


rocblas = Rocblas(
    "rocblas",
    names("librocblas.so", windows="rocblas.dll"),
    STATUSES.enum + DECLARATIONS,
    includes=[hip],
    check=STATUSES.check,
)
