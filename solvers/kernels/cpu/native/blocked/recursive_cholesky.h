// The recursive Cholesky factorisation, for n up to 1536. This replaces LapackCholeskySteps.
//
// The column-major lower triangle of `a` is the row-major upper triangle of `u`.

#pragma once

#include "triangular.h"

namespace {

class RecursiveCholesky {
 public:
  RecursiveCholesky(Work &work, Scratch &scratch, Index n, bool inverts = false)
      : team(scratch, work.threads_per_matrix),
        u(new_row_major(scratch, n)),
        m(new_row_major(scratch, inverts ? n : 0)),
        a(elements(u.transposed())) {}

  template <class Body> void each_band(Body body) const { team.each_band(a.rows, body); }

  Index factor() const { return factor(u); }

  void solve(Matrix sides) const {
    for (Index j = 0, n = u.rows; j < sides.cols; ++j) {
      Number *const x = &reals(sides)(0, j);
      for (Index k = 0; k < n; ++k) {
        x[k] /= u(k, k);
        add_multiple(-x[k], &u(k, k + 1), x + k + 1, n - k - 1);
      }
      for (Index i = n - 1; i >= 0; --i)
        x[i] = (x[i] - dot(&u(i, i + 1), x + i + 1, n - i - 1)) / u(i, i);
    }
  }

  // x becomes x L^-T, or x L^-1.
  void divide_from_right(bool is_adjoint, Matrix x) const {
    const Reals rows = reals(x).transposed();
    if (is_adjoint) solve_lower<false>(team.multiply, u.transposed(), rows);
    else solve_lower<false>(team.multiply, u.reversed(), rows.flipped());
  }

  // The inverse is M^T M, where M is that of the lower factor.
  void invert() const {
    const Index n = u.rows, work = n * n * n / 6;
    team.each_strip(n, STRIP_COLUMNS, work, [&](const Gemm &multiply, Index first, Index last) {
      invert_lower<false>(multiply, u.transposed(), first, m.columns(first, last));
    });
    team.each_strip(n, STRIP_COLUMNS, work, [&](const Gemm &multiply, Index first, Index last) {
      const Reals below = m.columns(0, last).from(first, 0);
      const Reals strip = u.top(last).columns(first, last);
      multiply(1, below.transposed(), below.from(0, first), false, strip);
    });
  }

 private:
  // Returns the first leading minor that is not positive, or 0.
  Index factor(Reals u) const {
    if (u.rows <= NARROW) return factor_narrow(u);
    const Index half = half_of(u.rows), rest = u.rows - half;
    const Reals first = u.part(0, 0, half, half), right = u.part(0, half, half, rest);
    if (const Index code = factor(first)) return code;
    const Index work = half * half * rest / 2;
    team.each_strip(rest, STRIP_COLUMNS, work, [&](const Gemm &multiply, Index from, Index to) {
      solve_lower<false>(multiply, first.transposed(), right.columns(from, to));
    });
    const Reals last = u.from(half, half);
    team.each_strip(rest, STRIP_COLUMNS / 2, work, [&](const Gemm &multiply, Index from, Index to) {
      multiply(-1, right.columns(0, to).transposed(), right.columns(from, to), true,
               last.top(to).columns(from, to));
    });
    const Index code = factor(last);
    return code ? half + code : 0;
  }

  static Index factor_narrow(Reals u) {
    for (Index k = 0; k < u.rows; ++k) {
      if (!(u(k, k) > 0)) return k + 1;
      u(k, k) = sqrt(u(k, k));
      for (Index j = k + 1; j < u.cols; ++j) u(k, j) /= u(k, k);
      for (Index i = k + 1; i < u.rows; ++i)
        for (Index j = i; j < u.cols; ++j) u(i, j) -= u(k, i) * u(k, j);
    }
    return 0;
  }

  const Team team;
  const Reals u, m;

 public:
  const Matrix a;
};

}  // namespace
