// For kernels in which a thread owns one right-hand side. Neighbouring threads take neighbouring
// columns, so where a matrix has many, a wave reads each of its entries in one access.

#pragma once
#include "lu/thread.cuh"

namespace lu {

// Calls work(matrix, column) for each of this thread's columns.
template <class Work> DEVICE void each_column(Index count, Index nrhs, Work work) {
  for (Index item = Index(blockIdx.x) * blockDim.x + threadIdx.x; item < count * nrhs;
       item += Index(gridDim.x) * blockDim.x) {
    const Index matrix = nrhs == 1 ? item : count == 1 ? 0 : item / nrhs;
    work(matrix, item - matrix * nrhs);
  }
}

// conj(A) x = b is A conj(x) = conj(b), so the columns are conjugated in place of the matrix.
template <int N>
DEVICE void load_column(const Batch<const Scalar> &b, Index matrix, Index column, bool conjugate,
                        Scalar (&x)[N][1]) {
  UNROLL for (int i = 0; i < N; ++i) x[i][0] = conj_if(conjugate, b(matrix, i, column));
}

template <int N>
DEVICE void store_column(const Batch<Scalar> &to, Index matrix, Index column, bool conjugate,
                         const Scalar (&x)[N][1]) {
  UNROLL for (int i = 0; i < N; ++i) to(matrix, i, column) = conj_if(conjugate, x[i][0]);
}

}  // namespace lu
