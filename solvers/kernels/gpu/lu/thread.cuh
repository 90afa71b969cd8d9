// Elimination and substitution within one thread's registers.

#pragma once
#include "include/underflow.cuh"
#include "lu/pivot.cuh"

namespace lu {

// It swaps by selects, since registers cannot be indexed.
template <int N, int COLS> DEVICE void swap_rows(Scalar (&a)[N][COLS], int k, int pivot) {
  UNROLL for (int i = 0; i < N; ++i)
    UNROLL for (int j = 0; j < COLS; ++j)
      if (i > k) swap_if(i == pivot, a[k][j], a[i][j]);
}

template <int N, int COLS> DEVICE void unscale(Scalar (&x)[N][COLS], ColumnMask in_a, ColumnMask in_b) {
  if (__builtin_expect((in_a | in_b) == 0, true)) return;
  UNROLL for (int i = 0; i < N; ++i)
    UNROLL for (int j = 0; j < COLS; ++j) x[i][j] = unscaled(x[i][j], in_a >> i & 1, in_b >> j & 1);
}

// Factors a as getrf does, with pivots from 0, and turns b into L^-1 P b. Returns the fault.
//
// The pivots alone tell whether a was finite. A NaN or Inf stays one under every update; it
// spreads along its row as a multiplier and down its column as part of U, so it meets the diagonal.
template <int N, int COLS>
DEVICE int eliminate(Scalar (&a)[N][N], Scalar (&b)[N][COLS], int (&pivots)[N]) {
  int fault = NO_FAULT;
  UNROLL for (int k = 0; k < N; ++k) {
    Real best = pivot_size(a[k][k]);
    pivots[k] = k;
    UNROLL for (int i = k + 1; i < N; ++i)
      if (const Real size = pivot_size(a[i][k]); size > best) best = size, pivots[k] = i;
    swap_rows(a, k, pivots[k]);
    swap_rows(b, k, pivots[k]);

    fault = larger(fault, pivot_fault(a[k][k], k));
    const Divisor divisor = pivot_divisor(a[k][k]);
    UNROLL for (int i = k + 1; i < N; ++i) {
      a[i][k] = divisor.quotient(a[i][k]);
      UNROLL for (int j = k + 1; j < N; ++j) a[i][j] = mul_add(-a[i][k], a[k][j], a[i][j]);
      UNROLL for (int j = 0; j < COLS; ++j) b[i][j] = mul_add(-a[i][k], b[k][j], b[i][j]);
    }
  }
  return fault;
}

// Solves with one triangle of the matrix whose entries are entry(i, j).
template <bool LOWER, int N, int COLS, class Entry>
DEVICE void substitute(Entry entry, bool unit, Scalar (&x)[N][COLS]) {
  UNROLL for (int step = 0; step < N; ++step) {
    const int k = LOWER ? step : N - 1 - step;
    if (!unit) {
      const Divisor divisor(entry(k, k));
      UNROLL for (int j = 0; j < COLS; ++j) x[k][j] = divisor.quotient(x[k][j]);
    }
    UNROLL for (int later = step + 1; later < N; ++later) {
      const int i = LOWER ? later : N - 1 - later;
      const Scalar factor = -entry(i, k);
      UNROLL for (int j = 0; j < COLS; ++j) x[i][j] = mul_add(factor, x[k][j], x[i][j]);
    }
  }
}

template <int N, int COLS> DEVICE void fill_nan_if(bool failed, Scalar (&x)[N][COLS]) {
  UNROLL for (int i = 0; i < N * COLS; ++i)
    if (failed) x[i / COLS][i % COLS] = not_a_number();
}

}  // namespace lu
