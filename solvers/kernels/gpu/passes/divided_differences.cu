// The divided differences of a scalar function at each pair of eigenvalues, by the formula that
// host_functions.py explains. A thread owns one pair. Any size; no shared memory.

#include "eigen/function.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Real> w;
  Batch<Real> d;
  passes::Extent extent;
  eigen::ScalarFunction f;
};

DEVICE Real difference(const eigen::ScalarFunction &f, Real low, Real high) {
  if (high <= f.least()) return 0;
  const Real x = larger(low, f.least()), step = high - x;
  const Real t = f.kind == 'E' || step == 0 ? 0 : step / x, logarithm = log1p(t);
  const Real z = f.kind == 'E' ? step : Real(f.p) * logarithm;
  if (!(fabs(z) < 1)) return (f.plain(high) - f.plain(x)) / (high - low);
  const Real slope = f.derivative(1, x) * (t == 0 ? 1 : logarithm / t);
  return slope * (z == 0 ? 1 : expm1(z) / z) * (low == high ? 1 : step / (high - low));
}

KERNEL(256) divided_differences(const Arguments args) {
  args.extent.each([&](Index matrix, Index i, Index j) {
    const Real low = args.w(matrix, smaller(i, j)), high = args.w(matrix, larger(i, j));
    args.d(matrix, i, j) = difference(args.f, low, high);
  });
}
