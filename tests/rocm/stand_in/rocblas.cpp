// librocblas: the handle, and gemm and trsm by the host's BLAS.

#include "routine.h"

namespace {

template <class T>
rocblas_status gemm(rocblas_handle handle, int trans_a, int trans_b, int m, int n, int k,
                    const T *alpha, const T *A, int lda, rocblas_stride stride_a, const T *B,
                    int ldb, rocblas_stride stride_b, const T *beta, T *C, int ldc,
                    rocblas_stride stride_c, int count) {
  const char ta = letter(trans_a, rocblas_operation_none, "NTC");
  const char tb = letter(trans_b, rocblas_operation_none, "NTC");
  Routine routine(handle, {ta, tb}, count, 0);
  const auto a = routine.reads(matrices(A, ta == 'N' ? m : k, ta == 'N' ? k : m, lda, stride_a));
  const auto b = routine.reads(matrices(B, tb == 'N' ? k : n, tb == 'N' ? n : k, ldb, stride_b));
  const auto c = routine.writes(matrices(C, m, n, ldc, stride_c));
  const auto scale = routine.scalar(alpha), keep = routine.scalar(beta);
  return routine.each([=](int i) {
    lapack<typename Native<T>::type>("gemm", ta, tb, m, n, k, scale, a[i].data, lda, b[i].data, ldb,
                                     keep, c[i].data, ldc);
  });
}

template <class T>
rocblas_status trsm(rocblas_handle handle, int side, int fill, int trans, int diagonal, int m,
                    int n, const T *alpha, const T *A, int lda, rocblas_stride stride_a, T *B,
                    int ldb, rocblas_stride stride_b, int count) {
  const char s = letter(side, rocblas_side_left, "LR"), f = letter(fill, rocblas_fill_upper, "UL");
  const char t = letter(trans, rocblas_operation_none, "NTC");
  const char d = letter(diagonal, rocblas_diagonal_non_unit, "NU");
  const int order = s == 'L' ? m : n;
  Routine routine(handle, {s, f, t, d}, count, sizeof(T) * m * n);
  const auto a = routine.reads(matrices(A, order, order, lda, stride_a));
  const auto b = routine.writes(matrices(B, m, n, ldb, stride_b));
  const auto scale = routine.scalar(alpha);
  return routine.each([=](int i) {
    lapack<typename Native<T>::type>("trsm", s, f, t, d, m, n, scale, a[i].data, lda, b[i].data,
                                     ldb);
  });
}

}  // namespace

extern "C" {

rocblas_status rocblas_create_handle(rocblas_handle *handle) {
  return *handle = new _rocblas_handle{device::current()}, rocblas_status_success;
}

rocblas_status rocblas_destroy_handle(rocblas_handle handle) {
  return delete handle, rocblas_status_success;
}

rocblas_status rocblas_set_stream(rocblas_handle handle, hipStream_t stream) {
  if (device::of(stream) != handle->device) return rocblas_status_invalid_value;
  return handle->stream = stream, rocblas_status_success;
}

rocblas_status rocblas_set_atomics_mode(rocblas_handle, rocblas_atomics_mode mode) {
  const bool is_valid = letter(mode, rocblas_atomics_not_allowed, "NY") != ' ';
  return is_valid ? rocblas_status_success : rocblas_status_invalid_value;
}

rocblas_status rocblas_set_workspace(rocblas_handle handle, void *start, size_t bytes) {
  if (!device::holds(handle->device, {start, bytes})) return rocblas_status_invalid_pointer;
  return handle->workspace = {start, bytes}, rocblas_status_success;
}

rocblas_status rocblas_start_device_memory_size_query(rocblas_handle handle) {
  if (handle->is_querying) return rocblas_status_size_query_mismatch;
  return handle->is_querying = true, handle->queried = 0, rocblas_status_success;
}

rocblas_status rocblas_stop_device_memory_size_query(rocblas_handle handle, size_t *bytes) {
  if (!handle->is_querying) return rocblas_status_size_query_mismatch;
  return handle->is_querying = false, *bytes = handle->queried, rocblas_status_success;
}

#define GEMM(name, T, R)                                                                          \
  rocblas_status rocblas_##name(                                                                  \
      rocblas_handle handle, rocblas_operation ta, rocblas_operation tb, rocblas_int m,           \
      rocblas_int n, rocblas_int k, const T *alpha, const T *A, rocblas_int lda,                  \
      rocblas_stride sa, const T *B, rocblas_int ldb, rocblas_stride sb, const T *beta, T *C,     \
      rocblas_int ldc, rocblas_stride sc, rocblas_int count) {                                    \
    return gemm(handle, ta, tb, m, n, k, alpha, A, lda, sa, B, ldb, sb, beta, C, ldc, sc, count); \
  }
EACH_PRECISION(GEMM, gemm_strided_batched, gemm_strided_batched)

#define TRSM(name, T, R)                                                                        \
  rocblas_status rocblas_##name(                                                                \
      rocblas_handle handle, rocblas_side side, rocblas_fill fill, rocblas_operation trans,     \
      rocblas_diagonal diagonal, rocblas_int m, rocblas_int n, const T *alpha, const T *A,      \
      rocblas_int lda, rocblas_stride sa, T *B, rocblas_int ldb, rocblas_stride sb,             \
      rocblas_int count) {                                                                      \
    return trsm(handle, side, fill, trans, diagonal, m, n, alpha, A, lda, sa, B, ldb, sb, count); \
  }
EACH_PRECISION(TRSM, trsm_strided_batched, trsm_strided_batched)

}  // extern "C"
