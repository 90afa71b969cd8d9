// The determinant as the plain product of LU's pivots, which may overflow on the way. With `log`,
// `det` gets only the sign. A thread owns a matrix of any size. There is no shared memory.

#include "include/batch.cuh"
#include "include/range.cuh"

struct Arguments {
  Batch<const Scalar> lu;
  Batch<const int> pivots;
  Batch<Scalar> det;
  Batch<Real> log;
  Index count, n;
};

DEVICE Real modulus(Real x) { return fabs(x); }
DEVICE Real modulus(Complex x) {
  const int exponent = exponent_of(magnitude(x));
  return sqrt(abs_squared(x * power_of_two(-exponent))) * power_of_two(exponent);
}

// As in PyTorch, the sign of a real NaN is 0.
DEVICE Real sign(Real x, Real) { return (x > 0) - (x < 0); }
DEVICE Complex sign(Complex x, Real size) { return size == 0 ? x : x / size; }

KERNEL(256) det_unchecked(const Arguments args) {
  each_index(args.count, [&](Index matrix) {
    Scalar product = 1;
    double sum = 0;
    UNROLL_BY(4) for (Index k = 0; k < args.n; ++k) {
      Scalar pivot = args.lu(matrix, k, k);
      if (args.log) {
        const Real size = modulus(pivot);
        sum += log(size), pivot = sign(pivot, size);
      }
      product *= args.pivots(matrix, k) == k + 1 ? pivot : -pivot;
    }
    args.det(matrix) = product;
    if (args.log) args.log(matrix) = sum;
  });
}
