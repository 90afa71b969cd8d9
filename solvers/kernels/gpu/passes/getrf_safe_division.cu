// Factors a matrix again, with safe divisions, if a vendor's LU of it met an extreme pivot.
//
// A block owns a column-major matrix of any size, in global memory, so it is slow on a large one.

#include "passes/elimination.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> original;
  Batch<Scalar> lu;
  Batch<int> pivots;
  Batch<const int> exponents;  // may be absent
  Index count, rows, columns;
};

// A routine that takes a subnormal pivot for zero can leave a true zero in its place, and one whose
// search passes over NaN can put a zero where an overflow should have met the diagonal.
DEVICE bool is_suspect(const BlockMatrix &lu, Index k) {
  if (lu(k, k) != Scalar(0)) return is_extreme(lu(k, k));
  bool found = false;
  for (Index row = 0; row < lu.rows; ++row)
    found |= row < k ? !is_finite(lu(row, k)) : lu(row, k) != Scalar(0);
  return found;
}

KERNEL(512) getrf_safe_division(const Arguments args) {
  GRID_STRIDE(index, args.count) {
    const BlockMatrix a{args.lu, index, args.rows, args.columns};
    if (!a.any_step([&](Index k) { return is_suspect(a, k); })) continue;
    a.each_from(0, [&](Index i, Index j) {
      const int exponent = args.exponents ? args.exponents(index, 0, j) : 0;
      a(i, j) = args.original(index, i, j) * power_of_two(exponent);
    });
    for (int k = 0; k < a.steps(); ++k)
      if (const int row = eliminate(a, k); threadIdx.x == 0) args.pivots(index, k) = row + 1;
  }
}
