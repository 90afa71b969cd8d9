// The product of small matrices. A thread owns one element of the result, and a block takes
// `group` whole matrices at a time, so its operands come from memory once and then from the cache.

#include "include/batch.cuh"
#include "include/scalar.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Scalar> c;
  Index count, rows, columns, inner, group;
};

KERNEL(256) product_per_element(const Arguments args) {
  const unsigned columns = args.columns, size = args.rows * columns;
  for (Index first = blockIdx.x * args.group; first < args.count; first += gridDim.x * args.group) {
    const unsigned elements = smaller(args.group, args.count - first) * size;
    for (unsigned e = threadIdx.x; e < elements; e += blockDim.x) {
      const Index matrix = first + e / size;
      const unsigned row = e % size / columns, column = e % size % columns;
      const Scalar *x = &args.a(matrix, row, 0), *y = &args.b(matrix, 0, column);
      Scalar sum = 0;
      for (int k = args.inner; k > 0; --k, x += args.a.column_stride, y += args.b.row_stride)
        sum = mul_add(*x, *y, sum);
      args.c(matrix, row, column) = sum;
    }
  }
}
