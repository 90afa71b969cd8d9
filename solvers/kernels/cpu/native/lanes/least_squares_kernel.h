// Least squares by QR, and by an SVD of R where the rank is in doubt. A doubt that the SVD here
// cannot settle is marked.
//
// With t the taller of a and its adjoint, t = Q R D, where the powers of two D bring each column
// near 1. A tall problem is x = D^-1 R^-1 Q^H b, and a wide one's solution is x = Q R^-H D^-1 b.

#pragma once

#include "elimination.h"
#include "group.h"
#include "householder.h"
#include "jacobi_svd.h"

namespace {

// |M| |M^-1| in the Frobenius norm, which is at least M's condition number. M is R D, or if
// `equilibrate`, R with columns of unit norm. Whatever overflows gives Inf or NaN.
inline Real bound_condition(Tile r, const Real *powers, Real largest, bool equilibrate, Tile panel,
                            Real *inverse_rows) {
  const int k = r.cols;
  for (int i = 0; i < k; ++i) inverse_rows[i] = Real{};
  for (int start = 0; start < k; start += BLOCK) {
    const int end = min(start + BLOCK, k);
    const Tile x = panel.part(0, 0, end, end - start);
    x.each([&](Scalar &value, int i, int j) { value = scalar(all(i == start + j)); });
    solve_upper<false>(r.part(0, 0, end, end), x);
    x.each([&](Scalar value, int i, int) { inverse_rows[i] = add_square(value, inverse_rows[i]); });
  }
  Real forward = {}, inverse = {};
  for (int j = 0; j < k; ++j) {
    const Real squares = sum_of_squares(r.part(0, j, j + 1, 1));
    const Real ratio = powers[j] * inverse_of_power(largest);
    forward += equilibrate ? all(1) : squares * ratio * ratio;
    inverse += equilibrate ? inverse_rows[j] * squares : inverse_rows[j] / (ratio * ratio);
  }
  return root(forward * inverse);
}

// For R with columns of unit norm. Only the `chosen` lanes are worked on.
inline Mask passes_with_unit_columns(Tile r, Mask chosen, Number rcond, const JacobiSvd &svd) {
  for (int j = 0; j < r.cols; ++j) {
    const Real squares = sum_of_squares(r.part(0, j, j + 1, 1)), scale = 1 / root(squares);
    for (int i = 0; i < r.rows; ++i)
      svd.m(i, j) = i <= j ? select(chosen & (squares > 0), r(i, j) * scale, Scalar{}) : Scalar{};
  }
  const Mask unconverged = svd.decompose(false);
  return ~unconverged & (svd.truncate(rcond) == all(r.cols));
}

// Of R D / largest, or of its adjoint. Returns the lanes that have not converged.
inline Mask decompose(Tile r, const Real *powers, Real largest, bool is_adjoint, Mask chosen,
                      const JacobiSvd &svd) {
  (is_adjoint ? svd.m.transposed() : svd.m).each([&](Scalar &x, int i, int j) {
    const Real ratio = powers[j] * inverse_of_power(largest);
    x = i <= j ? select(chosen, r(i, j) * ratio, Scalar{}) : Scalar{};
  });
  conjugate(svd.m, is_adjoint);
  return svd.decompose(true);
}

void lstsq(Work *work) {
  enum { A, B, X, RESIDUALS, RANK, SINGULAR_VALUES, INFO };
  const Task &task = work->task;
  const int m = task.operands[A].rows, n = task.operands[A].cols, k = min(m, n);
  const Index nrhs = task.operands[B].cols;
  const Number rcond = task.rcond;
  const bool is_wide = m < n, equilibrate = task.options[1];
  const bool has_svd = k <= MOST_FOR_JACOBI && rcond >= EPSILON;
  Scratch scratch;
  const Tile t = new_tile(scratch, max(m, n), k), r = t.top(k);
  const Reflectors q(scratch, t, k);
  const Tile panel = new_tile(scratch, t.rows, min<Index>(nrhs, PANEL));
  const Tile spare = new_tile(scratch, k, max(BLOCK, panel.cols));
  Real *const powers = scratch.take<Real>(k), *const values = scratch.take<Real>(k);
  const JacobiSvd svd(scratch, has_svd ? k : 0);
  Real sizes[PANEL], residuals[PANEL];

  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, is_wide ? t.transposed() : t);
    conjugate(t, is_wide);
    const Mask is_flawed = is_not_finite(t);
    normalise_columns(t, powers);
    factor_qr(q);
    const Real zero = task.rcond < 0 ? first_zero_on_diagonal(r) : Real{};
    const Mask failed = group.report(INFO, select(is_flawed, all(NOT_FINITE), zero));

    Real largest = {}, rank = all(k);
    for (int j = 0; j < k; ++j) largest = larger(powers[j], largest);
    Mask in_doubt = task.rcond < 0 ? Mask{} : ~failed;
    if (any(in_doubt) && !group.has(SINGULAR_VALUES)) {
      const Real bound = bound_condition(r, powers, largest, equilibrate, spare, values);
      in_doubt &= ~(bound * (rcond * RANK_MARGIN) < 1);
      if (has_svd && equilibrate && any(in_doubt))
        in_doubt &= ~passes_with_unit_columns(r, in_doubt, rcond, svd);
    }
    const bool uses_svd = has_svd && any(in_doubt);
    group.mark(uses_svd ? decompose(r, powers, largest, is_wide, in_doubt, svd) : in_doubt);
    if (uses_svd) rank = select(in_doubt, svd.truncate(rcond), rank);
    if (group.has(RANK)) group.store_integer(RANK, 0, select(failed, all(-1), rank));
    if (group.has(SINGULAR_VALUES)) {
      const Real scale = select(failed, all(NOT_A_NUMBER), largest);
      for (int i = 0; i < k; ++i) values[i] = uses_svd ? -svd.squares[i] : Real{};
      sort(values, k, r.top(0));
      for (int i = 0; i < k; ++i) values[i] = root(absolute(values[i])) * scale;
      group.store(SINGULAR_VALUES, as_column(values, k));
    }

    each_panel(panel, nrhs, [&](Tile c, Index first) {
      // The solutions of the k x k problem: by R's inverse, and by the SVD.
      const Tile y = c.top(k), truncated = spare.columns(0, c.cols);
      group.load(B, c.top(m), first);
      if (!is_wide) normalise_columns(c, sizes), multiply_by_q<true>(q, k, c);
      for (int j = 0; j < c.cols; ++j) residuals[j] = Real{};
      if (uses_svd) {
        truncated.each([&](Scalar &x, int i, int j) { x = y(i, j); });
        if (is_wide) normalise_columns(truncated, sizes);
        for (int j = 0; j < c.cols; ++j)
          residuals[j] = select(in_doubt, svd.solve(truncated.part(0, j, k, 1), sizes[j]), Real{});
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
          y(i, j) = select(in_doubt, times_powers(x, sizes[j], inverse_of_power(largest)), y(i, j));
        });
      }
      if (is_wide) multiply_by_q<false>(q, k, c);
      spoil(c.top(n), failed);
      group.store(X, c.top(n), first);
      if (!group.has(RESIDUALS)) return;
      for (int j = 0; j < c.cols; ++j) {
        // At b's scale, the square of a far smaller residual would underflow.
        for (int i = k; i < m; ++i) residuals[j] = add_square(c(i, j) * sizes[j], residuals[j]);
        residuals[j] = select(failed, all(NOT_A_NUMBER), residuals[j]);
      }
      group.store(RESIDUALS, as_column(residuals, c.cols), 0, first);
    });
  });
}

}  // namespace
