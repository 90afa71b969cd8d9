// solve at the smallest sizes, where loops and addresses would cost more than the arithmetic. The
// size is a constant and all is unrolled. The arithmetic is that of elimination.h, to the bit.

#pragma once

#include "elimination.h"
#include "group.h"

namespace {

constexpr int MOST_IN_REGISTERS = IS_COMPLEX ? 3 : 8;

// Overwrites b with the solution. Returns false if any matrix may have failed, or if a column of it
// or its b may be faint.
template <int N> INLINE bool eliminate_and_substitute(Scalar (&a)[N][N], Scalar (&b)[N]) {
  Real peak = magnitude(b[0]);
  UNROLLED for (int i = 1; i < N; ++i) peak = larger(magnitude(b[i]), peak);
  if (any((peak < FAINT) & (peak > 0))) return false;

  UNROLLED for (int j = 0; j + 1 < N; ++j) {
    Real largest = pivot_size(a[j][j]), chosen = all(j);
    UNROLLED for (int i = j + 1; i < N; ++i) {
      chosen = select(pivot_size(a[i][j]) > largest, all(i), chosen);
      largest = larger(pivot_size(a[i][j]), largest);
    }
    Mask is_chosen[N];
    UNROLLED for (int i = j + 1; i < N; ++i) is_chosen[i] = chosen == all(i);

    // A column at a time, each element is exchanged and updated while it is in a register.
    Scalar multipliers[N];
    UNROLLED for (int c = j; c < N + 1; ++c) {
      const Scalar upper = c < N ? a[j][c] : b[j];
      Scalar top = upper;
      UNROLLED for (int i = j + 1; i < N; ++i)
        top = select(is_chosen[i], c < N ? a[i][c] : b[i], top);
      (c < N ? a[j][c] : b[j]) = top;
      UNROLLED for (int i = j + 1; i < N; ++i) {
        Scalar &x = c < N ? a[i][c] : b[i];
        const Scalar lower = select(is_chosen[i], upper, x);
        if (c == j) multipliers[i] = Divisor(top).divide(lower);
        else x = mul_sub(multipliers[i], top, lower);
      }
    }
  }

  // A NaN or Inf spreads along its row and down its column, so it meets the diagonal.
  Real least = all(1), sum = {};
  UNROLLED for (int j = N - 1; j >= 0; --j) {
    least = smaller(pivot_size(a[j][j]), least), sum += pivot_size(a[j][j]);
    b[j] = Divisor(a[j][j]).divide(b[j]);
    UNROLLED for (int i = 0; i < j; ++i) b[i] = mul_sub(a[i][j], b[j], b[i]);
  }
  constexpr Number MOST_GROWTH = 1 << 2 * N;
  return !any((least < FAINT * MOST_GROWTH) | is_flawed(flaws(sum)));
}

template <int N, class General>
OUTLINE void solve_small(Work &work, const Scratch &scratch, const General &general) {
  enum { A, B, X, INFO };
  each_group(work, scratch, [&](const Group &group) {
    Scalar a[N][N], b[N];
    group.move_packed<false, N * N>(A, a[0]);
    group.move_packed<false, N>(B, b);
    if (__builtin_expect(!eliminate_and_substitute(a, b), false)) return general(Group(group));
    group.report(INFO, Real{});
    group.move_packed<true, N>(X, b);
  });
}

// Declines all but row-major matrices with one contiguous right-hand side. A group that needs more
// care goes to general(group).
template <int N = 2, class General>
bool solve_in_registers(Work &work, const Scratch &scratch, const General &general) {
  const Operand &a = work.task.operands[0], &b = work.task.operands[1], &x = work.task.operands[2];
  if (a.rows == N && a.down == N && a.across == 1 && b.cols == 1 && b.down == 1 && x.down == 1)
    return solve_small<N>(work, scratch, general), true;
  if constexpr (N < MOST_IN_REGISTERS) return solve_in_registers<N + 1>(work, scratch, general);
  return false;
}

}  // namespace
