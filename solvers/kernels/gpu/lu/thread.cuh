// Elimination and substitution within one thread's registers.

#pragma once
#include "include/per_thread.cuh"
#include "include/underflow.cuh"
#include "lu/pivot.cuh"

namespace lu {

template <int N, int COLS> DEVICE void swap_rows(Scalar (&a)[N][COLS], int k, int pivot) {
  UNROLLED(i, 0, N)  UNROLLED(j, 0, COLS) if (i > k) swap_if(i == pivot, a[k][j], a[i][j]);
}

template <int N, int COLS>
DEVICE void unscale(Scalar (&x)[N][COLS], ColumnMask in_a, ColumnMask in_b) {
  if (LIKELY((in_a | in_b) == 0)) return;
  UNROLLED(i, 0, N) UNROLLED(j, 0, COLS) x[i][j] = unscaled(x[i][j], in_a >> i & 1, in_b >> j & 1);
}

template <int N> DEVICE int find_pivot(const Scalar (&a)[N][N], int k) {
  Real best = abs1(a[k][k]);
  int pivot = k;
  UNROLLED(i, 1, N)
    if (const Real size = abs1(a[i][k]); i > k && size > best) best = size, pivot = i;
  return pivot;
}

// Factors a as getrf does, with pivots from 0, and turns b into L^-1 P b. Returns the fault.
template <int N, int COLS>
DEVICE int eliminate(Scalar (&a)[N][N], Scalar (&b)[N][COLS], int (&pivots)[N]) {
  int fault = NO_FAULT;
  UNROLLED(k, 0, N) {
    pivots[k] = find_pivot(a, k);
    swap_rows(a, k, pivots[k]);
    swap_rows(b, k, pivots[k]);

    fault = larger(fault, pivot_fault(a[k][k], k));
    const Divisor divisor = pivot_divisor(a[k][k]);
    UNROLLED(i, k + 1, N) {
      a[i][k] = divisor.quotient(a[i][k]);
      UNROLLED(j, k + 1, N) a[i][j] = mul_add(-a[i][k], a[k][j], a[i][j]);
      UNROLLED(j, 0, COLS) b[i][j] = mul_add(-a[i][k], b[k][j], b[i][j]);
    }
  }
  return fault;
}

// Solves with one triangle of the matrix whose entries are entry(i, j).
template <bool LOWER, int N, int COLS, class Entry>
DEVICE void substitute(Entry entry, bool unit, Scalar (&x)[N][COLS]) {
  UNROLLED(step, 0, N) {
    const int k = LOWER ? step : N - 1 - step;
    if (!unit) {
      const Divisor divisor(entry(k, k));
      UNROLLED(j, 0, COLS) x[k][j] = divisor.quotient(x[k][j]);
    }
    UNROLLED(later, step + 1, N) {
      const int i = LOWER ? later : N - 1 - later;
      const Scalar factor = -entry(i, k);
      UNROLLED(j, 0, COLS) x[i][j] = mul_add(factor, x[k][j], x[i][j]);
    }
  }
}

// For kernels in which a thread owns one right-hand side. Neighbouring threads take neighbouring
// columns, so where a matrix has many, a wave reads each of its entries in one access.
//
// solve(matrix, column, x) works in place, and returns whether the matrix failed. conj(A) x = b is
// A conj(x) = conj(b), so the columns are conjugated in place of the matrix.
template <int N, class Arguments, class Solve>
DEVICE void each_column(const Arguments &args, Solve solve) {
  each_index(args.count * args.nrhs, [&](Index item) {
    const Index matrix = args.nrhs == 1 ? item : args.count == 1 ? 0 : item / args.nrhs;
    const Index column = item - matrix * args.nrhs;
    Scalar x[N][1];
    UNROLLED(i, 0, N) x[i][0] = conj_if(args.conjugate, args.b(matrix, i, column));
    const ColumnMask scaled = scale_up_columns<1>(x);
    const bool failed = solve(matrix, column, x);
    unscale(x, 0, scaled);
    fill_nan_if(failed, x);
    UNROLLED(i, 0, N) args.x(matrix, i, column) = conj_if(args.conjugate, x[i][0]);
  });
}

}  // namespace lu
