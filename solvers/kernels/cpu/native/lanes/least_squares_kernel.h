// Least squares with one matrix in each lane, for batches up to about 128 columns.
//
// With t the taller of a and its adjoint, t = Q R D, where the powers of two D bring each column
// near 1. A tall problem is x = D^-1 R^-1 Q^H b, and a wide one's solution is x = Q R^-H D^-1 b.
// If a bound on the condition number cannot prove full rank, an SVD of R D takes the place of R^-1.
// That SVD is accurate to eps times the norm, so a smaller rcond is left to the general path.

#pragma once

#include "elimination.h"
#include "group.h"
#include "truncated_svd.h"

namespace {

// Returns |M| |M^-1| in the Frobenius norm, which is at least M's condition number. M is R D or, if
// `equilibrate`, R with columns of unit norm. `inverse_rows` gets the square norms of R^-1's rows.
inline Real bound_condition(Tile r, const Real *powers, Real largest, bool equilibrate, Tile panel,
                            Real *inverse_rows) {
  const int k = r.cols;
  for (int i = 0; i < k; ++i) inverse_rows[i] = Real{};
  for (int start = 0; start < k; start += BLOCK) {
    const int end = min(start + BLOCK, k);
    const Tile x = panel.part(0, 0, end, end - start);
    x.each([&](Scalar &value, int i, int j) { value = scalar(splat(i == start + j)); });
    solve_upper<false>(r.part(0, 0, end, end), x);
    x.each([&](Scalar value, int i, int) { inverse_rows[i] = add_square(value, inverse_rows[i]); });
  }
  Real forward = {}, inverse = {};
  for (int j = 0; j < k; ++j) {
    const Real squares = sum_of_squares(r.part(0, j, j + 1, 1));
    const Real ratio = powers[j] * inverse_of_power(largest);
    forward += equilibrate ? splat(1) : squares * ratio * ratio;
    inverse += equilibrate ? inverse_rows[j] * squares : inverse_rows[j] / (ratio * ratio);
  }
  return sqrt(forward * inverse);
}

// Returns the `chosen` lanes in which R passes the rank test with columns of unit norm. The
// norm of each row of its inverse is a lower bound on the condition number, and usually decides.
NOINLINE Mask passes_with_unit_columns(Tile r, const Real *inverse_rows, Mask chosen, Number rcond,
                                       TruncatedSvd &svd) {
  for (int j = 0; j < r.cols; ++j)
    chosen &= inverse_rows[j] * sum_of_squares(r.part(0, j, j + 1, 1)) * (rcond * rcond) < 1;
  if (!any(chosen)) return chosen;
  for (int j = 0; j < r.cols; ++j) {
    const Real scale = 1 / sqrt(sum_of_squares(r.part(0, j, j + 1, 1)));
    for (int i = 0; i < r.rows; ++i)
      svd.m(i, j) = i <= j ? select(chosen, r(i, j) * scale, Scalar{}) : Scalar{};
  }
  chosen &= ~svd.decompose();
  return chosen & (svd.truncate(rcond) == splat(r.cols));
}

// Finds the SVD of R D / largest, or of its adjoint. Returns the lanes that have not converged.
NOINLINE Mask decompose(Tile r, const Real *powers, Real largest, bool is_adjoint, Mask chosen,
                        TruncatedSvd &svd) {
  (is_adjoint ? svd.m.transposed() : svd.m).each([&](Scalar &x, int i, int j) {
    const Real ratio = powers[j] * inverse_of_power(largest);
    x = i <= j ? select(chosen, r(i, j) * ratio, Scalar{}) : Scalar{};
  });
  conjugate(svd.m, is_adjoint);
  return chosen & svd.decompose();
}

void lstsq(Work *work) {
  const Task &task = work->task;
  const int m = task.operands[A].rows, n = task.operands[A].cols, k = min(m, n);
  const Index nrhs = task.operands[B].cols;
  const Number rcond = task.options.rcond;
  const bool is_wide = m < n, equilibrate = task.options.equilibrate;
  const bool finds_rank = rcond == rcond, has_svd = rcond >= EPSILON;
  Scratch scratch;
  const Tile t = new_tile(scratch, max(m, n), k), r = t.top(k);
  const Reflectors q(scratch, t, k);
  const Tile panel = new_panel(scratch, t.rows, nrhs);
  const Tile spare = new_tile(scratch, k, max(BLOCK, panel.cols));
  Real *const powers = scratch.take<Real>(k), *const values = scratch.take<Real>(k);
  TruncatedSvd svd(scratch, has_svd ? k : 0);
  Real sizes[PANEL], residuals[PANEL];

  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, is_wide ? t.transposed() : t);
    conjugate(t, is_wide);
    const Mask not_finite = is_not_finite(t);
    normalise_columns(t, powers);
    factor_qr(q);
    const Real zero = finds_rank ? Real{} : first_zero_on_diagonal(r);
    const Mask failed = group.finish_info(select(not_finite, splat(NOT_FINITE), zero));

    Real largest = {}, rank = splat(k);
    for (int j = 0; j < k; ++j) largest = maximum(powers[j], largest);
    // These lanes are not yet proved to have full rank.
    Mask unproved = finds_rank ? ~failed : Mask{};
    if (any(unproved)) {
      const Real bound = bound_condition(r, powers, largest, equilibrate, spare, values);
      unproved &= ~(bound * (rcond * RANK_MARGIN) < 1);
      if (has_svd && equilibrate && any(unproved))
        unproved &= ~passes_with_unit_columns(r, values, unproved, rcond, svd);
    }
    const Mask needs_svd = group.has(SINGULAR_VALUES) ? ~failed : unproved;
    if (!has_svd) group.request_fallback(needs_svd);
    else if (any(needs_svd))
      group.request_fallback(decompose(r, powers, largest, is_wide, needs_svd, svd));
    const bool uses_svd = has_svd && any(unproved);
    if (uses_svd) rank = select(unproved, svd.truncate(rcond), rank);
    if (group.has(RANK)) group.store_integer(RANK, 0, select(failed, splat(-1), rank));
    if (group.has(SINGULAR_VALUES)) {
      for (int i = 0; i < k; ++i) values[i] = select(failed, Real{}, -absolute(svd.d[i]));
      sort(values, k, r.top(0));
      for (int i = 0; i < k; ++i) values[i] *= select(failed, splat(NOT_A_NUMBER), -largest);
      group.store(SINGULAR_VALUES, as_column(values, k));
    }

    each_panel(panel, nrhs, [&](Tile c, Index first) {
      // The k x k problem is solved with R in y, and with the SVD in `truncated`.
      const Tile y = c.top(k), truncated = spare.columns(0, c.cols);
      group.load(B, c.top(m), first);
      if (!is_wide) normalise_columns(c, sizes), multiply_by_q<true>(q, k, c);
      for (int j = 0; j < c.cols; ++j) residuals[j] = Real{};
      if (uses_svd) {
        truncated.each([&](Scalar &x, int i, int j) { x = y(i, j); });
        if (is_wide) normalise_columns(truncated, sizes);
        svd.solve(truncated, sizes, residuals);
        for (int j = 0; j < c.cols; ++j) residuals[j] = select(unproved, residuals[j], Real{});
      }
      if (is_wide) {
        y.each([&](Scalar &x, int i, int) { x = conj(x) * inverse_of_power(powers[i]); });
        solve_lower<false>(r.transposed(), y);
        c.each([&](Scalar &x, int i, int) { x = i < k ? conj(x) : Scalar{}; });
      } else {
        solve_upper<false>(r, y);
        y.each([&](Scalar &x, int i, int j) {
          x = times_powers(x, sizes[j], inverse_of_power(powers[i]));
        });
      }
      if (uses_svd) {
        truncated.each([&](Scalar x, int i, int j) {
          y(i, j) = select(unproved, times_powers(x, sizes[j], inverse_of_power(largest)), y(i, j));
        });
      }
      if (is_wide) multiply_by_q<false>(q, k, c);
      fill_nan(c.top(n), failed);
      group.store(X, c.top(n), first);
      if (!group.has(RESIDUALS)) return;
      for (int j = 0; j < c.cols; ++j) {
        // Unscale before squaring, or a residual far below b would underflow.
        Real sum = residuals[j], size = sizes[j];
        add_terms(sum, k, m, [x = &c(0, j), stride = c.row_stride, size](Index i, Real &s) {
          s = add_square(x[i * stride] * size, s);
        });
        residuals[j] = select(failed, splat(NOT_A_NUMBER), sum);
      }
      group.store(RESIDUALS, as_column(residuals, c.cols), 0, first);
    });
  });
}

}  // namespace
