// Elimination and substitution within one thread's registers.

#include "include/faint.cuh"
#include "lu/pivot.cuh"

constexpr int N = ORDER;

// Selects stand in for the swap, since registers cannot be indexed.
template <int COLS> DEVICE void swap_rows(Scalar (&a)[N][COLS], int k, int pivot) {
#pragma unroll
  for (int i = 0; i < N; ++i)
#pragma unroll
    for (int j = 0; j < COLS; ++j)
      if (i > k) swap_if(i == pivot, a[k][j], a[i][j]);
}

template <int COLS> DEVICE void restore(Scalar (&x)[N][COLS], Lifted in_a, Lifted in_b) {
  if (__builtin_expect((in_a | in_b) == 0, true)) return;
#pragma unroll
  for (int i = 0; i < N; ++i)
#pragma unroll
    for (int j = 0; j < COLS; ++j) x[i][j] = restored(x[i][j], in_a >> i & 1, in_b >> j & 1);
}

// Factors a as getrf does, with pivots from 0, and turns b into L^-1 P b. Returns the fault.
//
// The pivots alone tell whether a was finite. A NaN or Inf stays one under every update; it
// spreads along its row as a multiplier and down its column as part of U, so it meets the diagonal.
template <int COLS>
DEVICE int eliminate(Scalar (&a)[N][N], Scalar (&b)[N][COLS], int (&pivots)[N]) {
  int fault = NO_FAULT;
#pragma unroll
  for (int k = 0; k < N; ++k) {
    Real best = pivot_size(a[k][k]);
    pivots[k] = k;
#pragma unroll
    for (int i = k + 1; i < N; ++i)
      if (const Real size = pivot_size(a[i][k]); size > best) best = size, pivots[k] = i;
    swap_rows(a, k, pivots[k]);
    swap_rows(b, k, pivots[k]);

    fault = larger(fault, pivot_fault(a[k][k], k));
    const Divisor divisor = pivot_divisor(a[k][k]);
#pragma unroll
    for (int i = k + 1; i < N; ++i) {
      a[i][k] = divisor.quotient(a[i][k]);
#pragma unroll
      for (int j = k + 1; j < N; ++j) a[i][j] = mul_add(-a[i][k], a[k][j], a[i][j]);
#pragma unroll
      for (int j = 0; j < COLS; ++j) b[i][j] = mul_add(-a[i][k], b[k][j], b[i][j]);
    }
  }
  return fault;
}

// Solves with one triangle of the matrix whose entries are entry(i, j).
template <bool LOWER, int COLS, class Entry>
DEVICE void substitute(Entry entry, bool unit, Scalar (&x)[N][COLS]) {
#pragma unroll
  for (int step = 0; step < N; ++step) {
    const int k = LOWER ? step : N - 1 - step;
    if (!unit) {
      const Divisor divisor(entry(k, k));
#pragma unroll
      for (int j = 0; j < COLS; ++j) x[k][j] = divisor.quotient(x[k][j]);
    }
#pragma unroll
    for (int later = step + 1; later < N; ++later) {
      const int i = LOWER ? later : N - 1 - later;
      const Scalar factor = -entry(i, k);
#pragma unroll
      for (int j = 0; j < COLS; ++j) x[i][j] = mul_add(factor, x[k][j], x[i][j]);
    }
  }
}

template <int COLS> DEVICE void spoil_if(bool failed, Scalar (&x)[N][COLS]) {
#pragma unroll
  for (int i = 0; i < N * COLS; ++i)
    if (failed) x[i / COLS][i % COLS] = not_a_number();
}
