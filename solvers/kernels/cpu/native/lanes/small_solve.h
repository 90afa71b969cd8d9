// solve for n = 2 to 8, or to 3 if complex, where loops and addresses would cost more than the
// arithmetic. Every loop is unrolled. The results equal those of elimination.h bit for bit.

#pragma once

#include "elimination.h"
#include "group.h"

namespace {

constexpr int MOST_IN_REGISTERS = IS_COMPLEX ? 3 : 8;

// Overwrites b with the solution. Returns false if any matrix may have failed, or if a column of it
// or its b may be near underflow.
template <int N> INLINE bool eliminate_and_substitute(Scalar (&a)[N][N], Scalar (&b)[N]) {
  Real peak = magnitude(b[0]);
  UNROLLED for (int i = 1; i < N; ++i) peak = maximum(magnitude(b[i]), peak);
  if (any((peak < NEAR_UNDERFLOW) & (peak > 0))) return false;

  UNROLLED for (int j = 0; j + 1 < N; ++j) {
    Real largest = pivot_size(a[j][j]), chosen = splat(j);
    UNROLLED for (int i = j + 1; i < N; ++i) {
      chosen = select(pivot_size(a[i][j]) > largest, splat(i), chosen);
      largest = maximum(pivot_size(a[i][j]), largest);
    }
    Mask is_chosen[N];
    UNROLLED for (int i = j + 1; i < N; ++i) is_chosen[i] = chosen == splat(i);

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
  Real least = splat(1), sum = {};
  UNROLLED for (int j = N - 1; j >= 0; --j) {
    least = minimum(pivot_size(a[j][j]), least), sum += pivot_size(a[j][j]);
    b[j] = Divisor(a[j][j]).divide(b[j]);
    UNROLLED for (int i = 0; i < j; ++i) b[i] = mul_sub(a[i][j], b[j], b[i]);
  }
  constexpr Number MOST_GROWTH = 1 << 2 * N;
  return !any((least < NEAR_UNDERFLOW * MOST_GROWTH) | is_nan(nan_bits(sum)));
}

template <int N, class General>
NOINLINE void solve_small(Work &work, const Scratch &scratch, const General &general) {
  each_group(work, scratch, [&](const Group &group) {
    Scalar a[N][N], b[N];
    group.move_packed<false, N * N>(A, a[0]);
    group.move_packed<false, N>(B, b);
    if (UNLIKELY(!eliminate_and_substitute(a, b))) return general(Group(group));
    group.finish_info(Real{});
    group.move_packed<true, N>(X, b);
  });
}

// Returns false unless the matrices are row-major and have one contiguous right-hand side. A group
// that needs scaling or failure codes goes to general(group).
template <int N = 2, class General>
bool solve_in_registers(Work &work, const Scratch &scratch, const General &general) {
  const Operand &a = work.task.operands[A], &b = work.task.operands[B], &x = work.task.operands[X];
  const bool has_vectors = b.cols == 1 && b.row_stride == 1 && x.row_stride == 1;
  if (a.rows == N && a.row_stride == N && a.col_stride == 1 && has_vectors)
    return solve_small<N>(work, scratch, general), true;
  if constexpr (N < MOST_IN_REGISTERS) return solve_in_registers<N + 1>(work, scratch, general);
  return false;
}

}  // namespace
