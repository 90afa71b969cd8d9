// Finds each solution again that is not finite, and lets NaN and Inf go where the arithmetic takes
// them. It solves with `lower` and then with `upper`, either of which may be absent.
//
// A thread owns one right-hand side of any length, in global memory. There is no shared memory.

#include "passes/unchecked.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> lower, upper, b;
  Batch<Scalar> x;
  Batch<const int> pivots;  // may be absent
  Index count, n, sides;
  Triangle first, second;
  Index interchanges_last;  // and then in reverse
};

KERNEL(256) substitute_unchecked(const Arguments args) {
  each_index(args.count * args.sides, [&](Index thread) {
    const Index matrix = thread / args.sides, side = thread - matrix * args.sides, n = args.n;
    const auto x = [&](Index i) -> Scalar & { return args.x(matrix, i, side); };
    int peak = 0;
    UNROLL_BY(8) for (Index i = 0; i < n; ++i) peak = larger(peak, magnitude(x(i)));
    if (is_finite_magnitude(peak)) return;
    for (Index i = 0; args.pivots && i < n; ++i)
      if (args.pivots(matrix, i) < 1 || args.pivots(matrix, i) > n) return;

    for (Index i = 0; i < n; ++i) x(i) = args.b(matrix, i, side);
    const auto interchange = [&](Index i) { swap_if(true, x(i), x(args.pivots(matrix, i) - 1)); };
    for (Index i = 0; args.pivots && !args.interchanges_last && i < n; ++i) interchange(i);
    if (args.lower) args.first.solve<true>(args.lower, matrix, n, x);
    if (args.upper) args.second.solve<false>(args.upper, matrix, n, x);
    for (Index i = n - 1; args.pivots && args.interchanges_last && i >= 0; --i) interchange(i);
  });
}
