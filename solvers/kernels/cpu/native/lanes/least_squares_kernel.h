// Least squares by QR, for the matrices that prove to have full rank. It marks the others.
//
// With t the taller of a and its adjoint, t = Q R D, where the powers of two D bring each column
// near 1. A tall problem is x = D^-1 R^-1 Q^H b, and a wide one's solution is x = Q R^-H D^-1 b.

#pragma once

#include "elimination.h"
#include "group.h"
#include "householder.h"

namespace {

// Divides each column by a power of two near its largest entry.
inline void normalise_columns(Tile a, Real *powers) {
  for (int j = 0; j < a.cols; ++j) {
    Real even = magnitude(a(a.rows - 1, j)), odd = {};
    for (int i = 0; i + 1 < a.rows; i += 2)
      even = larger(magnitude(a(i, j)), even), odd = larger(magnitude(a(i + 1, j)), odd);
    powers[j] = power_near(larger(even, odd));
  }
  a.each([&](Scalar &x, int, int j) { x = x * inverse_of_power(powers[j]); });
}

// |M| |M^-1| in the Frobenius norm, which is at least M's condition number. M is R D, or if
// `equilibrate`, R with columns of unit norm. Whatever overflows gives Inf or NaN.
inline Real bound_condition(Tile r, const Real *powers, bool equilibrate, Tile panel,
                            Real *inverse_rows) {
  const int k = r.cols;
  for (int i = 0; i < k; ++i) inverse_rows[i] = Real{};
  for (int start = 0; start < k; start += panel.cols) {
    const int end = min(start + panel.cols, k);
    const Tile x = panel.part(0, 0, end, end - start);
    x.each([&](Scalar &value, int i, int j) { value = i == start + j ? scalar(all(1)) : Scalar{}; });
    solve_upper<false>(r.part(0, 0, end, end), x);
    x.each([&](Scalar value, int i, int) { inverse_rows[i] = add_square(value, inverse_rows[i]); });
  }
  Real largest = {}, forward = {}, inverse = {};
  for (int j = 0; j < k; ++j) largest = larger(powers[j], largest);
  for (int j = 0; j < k; ++j) {
    const Real squares = sum_of_squares(r.part(0, j, j + 1, 1));
    const Real ratio = powers[j] * inverse_of_power(largest);
    forward += equilibrate ? all(1) : squares * ratio * ratio;
    inverse += equilibrate ? inverse_rows[j] * squares : inverse_rows[j] / (ratio * ratio);
  }
  return root(forward * inverse);
}

void lstsq(Work *work) {
  enum { A, B, X, RESIDUALS, RANK, SINGULAR_VALUES, INFO };
  const Task &task = work->task;
  const int m = task.operands[A].rows, n = task.operands[A].cols, k = min(m, n);
  const Index nrhs = task.operands[B].cols;
  const bool is_wide = m < n, equilibrate = task.options[1];
  Scratch scratch;
  const Tile t = new_tile(scratch, max(m, n), k), r = t.top(k);
  const Reflectors q(scratch, t, k);
  const Tile panel = new_tile(scratch, t.rows, min<Index>(nrhs, PANEL));
  const Tile inverse = new_tile(scratch, k, BLOCK);
  Real *const powers = scratch.take<Real>(k), *const inverse_rows = scratch.take<Real>(k);
  Real sizes[PANEL], residuals[PANEL];

  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, is_wide ? t.transposed() : t);
    conjugate(t, is_wide);
    const Mask is_flawed = is_not_finite(t);
    normalise_columns(t, powers);
    factor_qr(q);
    const Real zero = task.rcond < 0 ? first_zero_on_diagonal(r) : Real{};
    const Mask failed = group.report(INFO, select(is_flawed, all(NOT_FINITE), zero));
    if (group.has(RANK)) group.store_integer(RANK, 0, select(failed, all(-1), all(k)));
    if (task.rcond >= 0) {
      const Real bound = bound_condition(r, powers, equilibrate, inverse, inverse_rows);
      group.mark(~(failed | (bound * Number(task.rcond * RANK_MARGIN) < 1)));
    }

    each_panel(panel, nrhs, [&](Tile c, Index first) {
      const Tile y = c.top(k);
      group.load(B, c.top(m), first);
      if (is_wide) {
        y.each([&](Scalar &x, int i, int) { x = conj(x) * inverse_of_power(powers[i]); });
        solve_lower<false>(r.transposed(), y);
        c.each([&](Scalar &x, int i, int) { x = i < k ? conj(x) : Scalar{}; });
        multiply_by_q<false>(q, k, c);
      } else {
        normalise_columns(c, sizes);
        multiply_by_q<true>(q, k, c);
        solve_upper<false>(r, y);
        y.each([&](Scalar &x, int i, int j) {
          x = times_powers(x, sizes[j], inverse_of_power(powers[i]));
        });
      }
      spoil(c.top(n), failed);
      group.store(X, c.top(n), first);
      if (!group.has(RESIDUALS)) return;
      for (int j = 0; j < c.cols; ++j) {
        const Real squares = sum_of_squares(c.part(k, j, m - k, 1)) * sizes[j] * sizes[j];
        residuals[j] = select(failed, all(NOT_A_NUMBER), squares);
      }
      group.store(RESIDUALS, as_column(residuals, c.cols), 0, first);
    });
  });
}

}  // namespace
