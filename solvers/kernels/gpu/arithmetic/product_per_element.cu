// The product of small matrices. A thread owns one position of the result in each of WAYS matrices,
// whose loads overlap. There is no shared memory: a block takes WAYS * `group` whole matrices at a
// time, so its operands come from memory once and then from the cache.

#include "include/batch.cuh"
#include "include/scalar.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> c;
  Index count, rows, columns, inner, group, negative;
};

// In the matrices first, first + group, ... One past the end of the batch repeats the first.
DEVICE void multiply(const Arguments &args, Index first, unsigned row, unsigned column) {
  const Scalar *x[WAYS], *y[WAYS];
  Scalar sums[WAYS];
  UNROLL for (int i = 0; i < WAYS; ++i) {
    const Index matrix = first + i * args.group < args.count ? first + i * args.group : first;
    x[i] = &args.a(matrix, row, 0), y[i] = &args.b(matrix, 0, column), sums[i] = 0;
  }
  NO_UNROLL for (int k = args.inner; k > 0; --k)
    UNROLL for (int i = 0; i < WAYS; ++i) {
      sums[i] = mul_add(*x[i], *y[i], sums[i]);
      x[i] += args.a.column_stride, y[i] += args.b.row_stride;
    }
  Scalar *c = &args.c(first, row, column);
  UNROLL for (int i = 0; i < WAYS; ++i)
    if (first + i * args.group < args.count)
      c[i * args.group * args.c.matrix_stride] = args.negative ? -sums[i] : sums[i];
}

KERNEL(256) product_per_element(const Arguments args) {
  const unsigned columns = args.columns, size = args.rows * columns;
  const Index turn = WAYS * args.group;
  for (Index first = blockIdx.x * turn; first < args.count; first += gridDim.x * turn) {
    const unsigned elements = smaller(args.group, args.count - first) * size;
    for (unsigned e = threadIdx.x; e < elements; e += blockDim.x)
      multiply(args, first + e / size, e % size / columns, e % size % columns);
  }
}
