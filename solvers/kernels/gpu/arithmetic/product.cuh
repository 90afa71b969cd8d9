// The product of small matrices. A thread owns one position of the result in each of WAYS matrices,
// whose loads overlap. There is no shared memory: a block takes WAYS * `group` whole matrices at a
// time, so its operands come from memory once and then from the cache.

#pragma once
#include "include/batch.cuh"

template <int WAYS> struct SmallProduct {
  Index count, rows, columns, inner, group;

  // Calls emit(matrix, row, column, value) for each element of a b, or of a conj(b).
  template <bool CONJUGATE, class Emit>
  DEVICE void each(const Batch<const Scalar> &a, const Batch<const Scalar> &b, Emit emit) const {
    const unsigned width = columns, size = rows * width;
    const Index turn = WAYS * group;
    for (Index start = blockIdx.x * turn; start < count; start += gridDim.x * turn)
      BLOCK_STRIDE(unsigned, e, 0, unsigned(smaller(group, count - start)) * size) {
        const Index first = start + e / size;
        const unsigned row = e % size / width, column = e % size % width;
        const Scalar *x[WAYS], *y[WAYS];
        Scalar sums[WAYS];
        UNROLLED(i, 0, WAYS) {  // A matrix past the end of the batch repeats the first.
          const Index matrix = first + i * group < count ? first + i * group : first;
          x[i] = &a(matrix, row, 0), y[i] = &b(matrix, 0, column), sums[i] = 0;
        }
        NO_UNROLL for (int k = inner; k > 0; --k)
          UNROLLED(i, 0, WAYS) {
            sums[i] = mul_add(*x[i], conj_if(CONJUGATE, *y[i]), sums[i]);
            x[i] += a.column_stride, y[i] += b.row_stride;
          }
        UNROLLED(i, 0, WAYS)
          if (first + i * group < count) emit(first + i * group, row, column, sums[i]);
      }
  }
};
