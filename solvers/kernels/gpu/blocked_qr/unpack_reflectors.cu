// Writes a panel's reflectors out with their zeros and ones, as a matrix product needs them. A
// thread takes an element, in the order of the packed v. Any size; no shared memory.

#include "include/batch.cuh"

struct Arguments {
  Batch<const Scalar> h;
  Batch<Scalar> v, identity;  // the latter may be absent, or h itself
  Index count, rows, cols, conjugate;
};

KERNEL(BLOCK_THREADS) unpack_reflectors(const Arguments args) {
  const unsigned size = args.rows * args.cols, pieces = (size - 1) / PIECE + 1;
  const bool is_row_major = args.v.column_stride == 1;
  const unsigned line = is_row_major ? args.cols : args.rows;
  GRID_STRIDE(item, args.count * pieces) {
    const Index matrix = item / pieces;
    const unsigned first = (item - matrix * pieces) * PIECE, end = smaller(first + PIECE, size);
    for (unsigned e = first + threadIdx.x; e < end; e += BLOCK_THREADS) {
      const unsigned i = is_row_major ? e / line : e % line, c = is_row_major ? e % line : e / line;
      const Scalar unit = Real(i == c);
      args.v(matrix, i, c) = i > c ? conj_if(args.conjugate, args.h(matrix, i, c)) : unit;
      if (args.identity) args.identity(matrix, i, c) = unit;
    }
  }
}
