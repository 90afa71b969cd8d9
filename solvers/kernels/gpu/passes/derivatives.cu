// A derivative of a scalar function at each eigenvalue, or NaN where the next one is too near. A
// thread owns one eigenvalue. Any size; no shared memory.

#include "eigen/function.cuh"
#include "passes/elements.cuh"

struct Arguments {
  Batch<const Real> w;
  Batch<Real> values;
  passes::Extent extent;
  eigen::ScalarFunction f;
  Index order;
};

KERNEL(256) derivatives(const Arguments args) {
  const eigen::ScalarFunction &f = args.f;
  const Index last = args.extent.rows - 1;
  args.extent.each([&](Index matrix, Index i, Index) {
    const Real w = args.w(matrix, i);
    Real value = w <= f.least() ? 0 : f.derivative(args.order, w);
    if (args.order > 1 && i < last) {
      const Real norm = larger(fabs(args.w(matrix, 0)), fabs(args.w(matrix, last)));
      const Real scale = f.kind == 'E' ? 1 : f.p < 1 && w > f.least() ? fabs(w) : norm;
      const Real least_gap = scale * pow(EPSILON, Real(0.5) / (args.order - 1));
      if (args.w(matrix, i + 1) - w <= least_gap) value = not_a_number<Real>();
    }
    args.values(matrix, i) = value;
  });
}
