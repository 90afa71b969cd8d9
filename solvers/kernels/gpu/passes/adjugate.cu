// Turns an inverse into the adjugate. A thread owns a column, in global memory. Any size; no shared
// memory.
//
// The product of a determinant and an inverse is accurate even if the matrix is nearly singular,
// provided that both come from the same factors (Stewart). Where it is 0 times Inf, the column is
// found again by a back substitution that multiplies the other unknowns by each pivot, in place of
// dividing one by it.

#include "include/determinant.cuh"

struct Arguments {
  Batch<const Scalar> lu;
  Batch<const int> pivots;
  Batch<Scalar> x;
  Index count, n;
};

struct Column {
  const Arguments &args;
  Index matrix;
  int j, n;

  DEVICE Scalar lu(int i, int k) const { return args.lu(matrix, i, k); }
  DEVICE Scalar &x(int i) const { return args.x(matrix, i, j); }

  DEVICE int exponent_in_u(int k) const {
    int peak = 0;
    ROLLED(i, 0, k + 1) peak = larger(peak, magnitude(lu(i, k)));
    return exponent_of(peak);
  }

  DEVICE int peak() const {
    int peak = 0;
    ROLLED(i, 0, n) peak = larger(peak, magnitude(x(i)));
    return peak;
  }

  // Each column of U is taken near 1, and x is kept near 1.
  DEVICE void solve_without_division() const {
    int row = j, exponent = 0;
    Real sign = 1;
    ROLLED(k, 0, n) {
      const int pivot = args.pivots(matrix, k) - 1;
      row = row == k ? pivot : row == pivot ? k : row;
      sign = pivot == k ? sign : -sign;
    }
    ROLLED(i, 0, n) x(i) = i == row ? sign : Real(0);
    ROLLED(k, row, n) ROLLED(i, k + 1, n) x(i) = mul_add(-lu(i, k), x(k), x(i));
    NO_UNROLL for (int k = n - 1; k >= 0; --k) {
      const int of_u = exponent_in_u(k), of_x = exponent_of(peak());
      ROLLED(i, 0, n) x(i) *= power_of_two(-of_x);
      ROLLED(i, 0, n) if (i != k) x(i) *= lu(k, k) * power_of_two(-of_u);
      ROLLED(i, 0, k) x(i) = mul_add(-lu(i, k) * power_of_two(-of_u), x(k), x(i));
      exponent += of_u + of_x;
    }
    ROLLED(i, 0, n) x(i) = shifted(x(i), exponent - exponent_in_u(i));
  }
};

KERNEL(256) adjugate(const Arguments args) {
  each_index(args.count * args.n, [&](Index item) {
    const Column column{args, item / args.n, int(item % args.n), int(args.n)};
    Determinant det;
    ROLLED(k, 0, column.n) det.multiply(column.lu(k, k), args.pivots(column.matrix, k) != k + 1);
    const bool is_regular = det.mantissa != Scalar(0) && is_finite_magnitude(column.peak());
    if (!is_regular && is_finite(det.mantissa)) return column.solve_without_division();
    ROLLED(i, 0, column.n) {
      Determinant entry = det;
      entry.multiply(column.x(i));
      column.x(i) = shifted(entry.mantissa, entry.exponent);
    }
  });
}
