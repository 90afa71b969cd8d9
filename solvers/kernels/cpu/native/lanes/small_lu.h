// LU for n = 2 to 8, or to 3 if complex, where loops and addresses would cost more than the
// arithmetic. Every loop is unrolled. The results equal those of elimination.h bit for bit.

#pragma once

#include "determinant.h"
#include "elimination.h"
#include "group.h"

namespace {

constexpr int MOST_IN_REGISTERS = IS_COMPLEX ? 3 : 8;

// Overwrites the K columns of b, which is row-major, with the solution. Returns false if any matrix
// may have failed, or if a column of it may be near underflow.
template <int K, int N>
INLINE bool eliminate_and_substitute(Scalar (&a)[N][N], Scalar *b, Real (&pivots)[N]) {
  const auto at = [&](int i, int c) -> Scalar & { return c < N ? a[i][c] : b[i * K + c - N]; };
  pivots[N - 1] = splat(N - 1);
  UNROLLED for (int j = 0; j + 1 < N; ++j) {
    Real largest = pivot_size(a[j][j]), chosen = splat(j);
    UNROLLED for (int i = j + 1; i < N; ++i) {
      chosen = select(pivot_size(a[i][j]) > largest, splat(i), chosen);
      largest = maximum(pivot_size(a[i][j]), largest);
    }
    pivots[j] = chosen;
    Mask is_chosen[N];
    UNROLLED for (int i = j + 1; i < N; ++i) is_chosen[i] = chosen == splat(i);

    // A column at a time, each element is exchanged and updated while it is in a register.
    Scalar multipliers[N];
    UNROLLED for (int c = j; c < N + K; ++c) {
      const Scalar upper = at(j, c);
      Scalar top = upper;
      UNROLLED for (int i = j + 1; i < N; ++i) top = select(is_chosen[i], at(i, c), top);
      at(j, c) = top;
      UNROLLED for (int i = j + 1; i < N; ++i) {
        Scalar &x = at(i, c);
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
    UNROLLED for (int c = N; c < N + K; ++c) {
      at(j, c) = Divisor(a[j][j]).divide(at(j, c));
      UNROLLED for (int i = 0; i < j; ++i) at(i, c) = mul_sub(a[i][j], at(j, c), at(i, c));
    }
  }
  constexpr Number MOST_GROWTH = 1 << 2 * N;
  return !any((least < NEAR_UNDERFLOW * MOST_GROWTH) | is_nan(nan_bits(sum)));
}

INLINE bool is_packed(const Operand &x) {
  return x.row_stride == x.cols && (x.col_stride == 1 || x.cols == 1);
}

// Takes every group through fast(group, a), with its matrices in a[N][N]. A group for which that
// returns false needs scaling or failure codes, and goes to general(group).
template <int N, class Fast, class General>
NOINLINE void each_small_group(Work &work, const Scratch &scratch, const Fast &fast,
                               const General &general) {
  each_group(work, scratch, [&](const Group &group) {
    Scalar a[N][N];
    group.move_packed<false, N * N>(A, a[0]);
    if (UNLIKELY(!fast(group, a))) general(Group(group));
  });
}

// Returns false unless the matrices are row-major and of an order from 2 to MOST.
template <int MOST, int N = 2, class Fast, class General>
bool in_registers(Work &work, const Scratch &scratch, const Fast &fast, const General &general) {
  if (const Operand &a = work.task.operands[A]; a.rows == N && is_packed(a))
    return each_small_group<N>(work, scratch, fast, general), true;
  if constexpr (N < MOST) return in_registers<MOST, N + 1>(work, scratch, fast, general);
  return false;
}

struct SmallSolve {
  template <int N> INLINE bool operator()(const Group &group, Scalar (&a)[N][N]) const {
    Scalar b[N];
    Real pivots[N], peak = {};
    group.move_packed<false, N>(B, b);
    UNROLLED for (int i = 0; i < N; ++i) peak = maximum(magnitude(b[i]), peak);
    if (any((peak < NEAR_UNDERFLOW) & (peak > 0))) return false;
    if (!eliminate_and_substitute<1>(a, b, pivots)) return false;
    group.finish_info(Real{});
    group.move_packed<true, N>(X, b);
    return true;
  }
};

// The result is packed by rows, or by columns as PyTorch's are.
struct SmallInverse {
  bool by_columns;
  template <int N> INLINE bool operator()(const Group &group, Scalar (&a)[N][N]) const {
    Scalar x[N * N] = {};
    Real pivots[N];
    UNROLLED for (int i = 0; i < N; ++i) x[i * N + i] = scalar(splat(1));
    if (!eliminate_and_substitute<N>(a, x, pivots)) return false;
    group.finish_info(Real{});
    if (by_columns) {
      Scalar transposed[N * N];
      UNROLLED for (int i = 0; i < N * N; ++i) transposed[i] = x[i % N * N + i / N];
      group.move_packed<true, N * N>(X, transposed);
    } else {
      group.move_packed<true, N * N>(X, x);
    }
    return true;
  }
};

struct SmallDeterminant {
  template <int N> INLINE bool operator()(const Group &group, Scalar (&a)[N][N]) const {
    Real pivots[N], peak = {};
    UNROLLED for (int i = 0; i < N; ++i)
      UNROLLED for (int j = 0; j < N; ++j) peak = maximum(magnitude(a[i][j]), peak);
    if (any(peak > NEAR_OVERFLOW) || !eliminate_and_substitute<0>(a, nullptr, pivots)) return false;
    Determinant product;
    UNROLLED for (int k = 0; k < N; ++k) product.multiply_pivot(a[k][k], pivots[k] == splat(k));
    product.store(group);
    return true;
  }
};

}  // namespace
