// Repeats a vendor's trsm or getrs, with safe divisions, if the diagonal has an extreme element.
//
// A matrix's right-hand sides are split across `blocks` blocks. Each works on one at a time, in
// global memory, with its rows split across the threads. Any size; no shared memory.

#include "passes/fallback.cuh"

using namespace passes;

struct Arguments {
  Batch<const Scalar> a;
  Batch<const int> pivots;  // With them, the other triangle is a factor too, with a unit diagonal.
  Batch<const Scalar> b;
  Batch<Scalar> x;
  Batch<const int> exponents;
  Index count, n, nrhs, blocks;
  Index lower, conjugate_a, conjugate_b;  // `lower` tells which triangle owns the diagonal.
};

struct Column {
  const Arguments &args;
  Index matrix, column;

  DEVICE Scalar a(Index i, Index j) const {
    return conj_if(args.conjugate_a, args.a(matrix, i, j));
  }
  DEVICE Scalar &x(Index i) const { return args.x(matrix, i, column); }

  DEVICE void permute(bool backwards) const {
    for (Index step = 0; threadIdx.x == 0 && step < args.n; ++step) {
      const Index k = backwards ? args.n - 1 - step : step;
      swap_if(true, x(k), x(args.pivots(matrix, k) - 1));
    }
    sync_block();
  }

  DEVICE void substitute(bool lower, bool unit) const {
    for (Index step = 0; step < args.n; ++step) {
      const Index k = lower ? step : args.n - 1 - step;
      if (threadIdx.x == 0 && !unit) x(k) = divided(x(k), a(k, k));
      sync_block();
      BLOCK_STRIDE(Index, i, (lower ? k + 1 : 0), (lower ? args.n : k))
        x(i) = mul_add(-a(i, k), x(k), x(i));
      sync_block();
    }
  }

  DEVICE void solve() const {
    const Real scale = power_of_two(args.exponents(matrix, 0, column));
    BLOCK_STRIDE(Index, i, 0, args.n)
      x(i) = conj_if(args.conjugate_b, args.b(matrix, i, column)) * scale;
    sync_block();
    if (args.pivots && !args.lower) permute(false), substitute(true, true);
    substitute(args.lower, false);
    if (args.pivots && args.lower) substitute(false, true), permute(true);
  }
};

KERNEL(512) substitute_safe_division(const Arguments args) {
  GRID_STRIDE(job, args.count * args.blocks) {
    const Index matrix = job / args.blocks;
    bool found = false;
    BLOCK_STRIDE(Index, k, 0, args.n) found |= is_extreme(args.a(matrix, k, k));
    if (!any_thread(found)) continue;
    for (Index column = job % args.blocks; column < args.nrhs; column += args.blocks)
      Column{args, matrix, column}.solve();
  }
}
