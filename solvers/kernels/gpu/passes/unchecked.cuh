// What the passes share that repeat a failed matrix in the way of a routine that checks nothing.

#pragma once
#include "passes/fallback.cuh"

namespace passes {

// The whole block calls work(matrix) for each matrix of its share whose code is not 0. That may
// write the code, once it has passed a barrier.
template <class Work> DEVICE void each_failed(const Batch<int> &info, Index count, Work work) {
  const Index share = (count + gridDim.x - 1) / gridDim.x;
  const Index end = smaller(count, (blockIdx.x + 1) * share);
  for (Index first = blockIdx.x * share; first < end; first += blockDim.x) {
    const Index last = smaller(end, first + blockDim.x), own = first + threadIdx.x;
    if (!any_thread(own < last && info(own) != 0)) continue;
    for (Index matrix = first; matrix < last; ++matrix)
      if (info(matrix) != 0) work(matrix);
  }
}

// As in cuBLAS, a real number over Inf is 0 and over 0 is Inf, and a complex one is NaN over both.
DEVICE Scalar over(Scalar x, Scalar y) {
  if (!IS_COMPLEX) return real(x) / real(y);
  return y == Scalar(0) ? not_a_number() : divided(x, y);
}

// How a triangular matrix is read.
struct Triangle {
  Index conjugate, unit;

  // One thread overwrites the vector x(i) with the solution.
  template <bool IS_LOWER, class T, class Vector>
  DEVICE void solve(const Batch<T> &a, Index matrix, Index n, Vector x) const {
    for (Index step = 0; step < n; ++step) {
      const Index i = IS_LOWER ? step : n - 1 - step;
      Scalar sum = x(i);
      for (Index k = IS_LOWER ? 0 : i + 1; k < (IS_LOWER ? i : n); ++k)
        sum = mul_add(-conj_if(conjugate, Scalar(a(matrix, i, k))), x(k), sum);
      x(i) = unit ? sum : over(sum, conj_if(conjugate, Scalar(a(matrix, i, i))));
    }
  }
};

}  // namespace passes
