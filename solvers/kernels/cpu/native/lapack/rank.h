// The rank test of least squares, and the solution at a lower rank, for a triangle of any size.
//
// M is R D, the triangle of least_squares_kernel.h, divided by the largest power of two in D. The
// methods are tried in order of cost. A result is accepted only if bounds prove that an SVD would
// find the same rank.

#pragma once

#include "routines.h"

namespace {

// Returns the square of the Frobenius norm of a times `factor`. Long columns are summed pairwise.
inline double sum_of_squares(Matrix a, Number factor = 1) {
  const Index half = a.rows / 2;
  if (half > 128)
    return sum_of_squares(a.top(half), factor) + sum_of_squares(a.from(half, 0), factor);
  double sum = 0;
  a.each([&](Element x, Index, Index) { sum += square(x * factor); });
  return sum;
}

class RankSolver {
 public:
  RankSolver(const Lapack &lapack, Scratch &scratch, Matrix r, const int *exponents, Index sides,
             Number rcond)
      : values(scratch.take<Number>(r.cols)),
        x(new_matrix(scratch, r.cols, max<Index>(sides, 1))),
        lapack(lapack),
        r(r),
        m(new_matrix(scratch, r.cols, r.cols)),
        k(r.cols),
        exponents(exponents),
        rcond(rcond),
        pivots(lapack.new_integers(scratch, k)) {}

  Number *const values;  // The singular values of M, descending.
  const Matrix x;
  int largest = 0;  // The largest exponent.

  // If `equilibrate`, the test is on R with columns of unit norm. False means "not proved".
  bool has_full_rank(bool equilibrate) {
    largest = exponents[0];
    for (Index j = 0; j < k; ++j) largest = max(largest, exponents[j]);
    if (has_extreme_diagonal(r)) return false;
    load(equilibrate);
    double inverse_row = 0;
    if (is_well_conditioned(m, equilibrate ? k : 0, inverse_row)) return true;
    // With columns of unit norm, a row of the inverse is a lower bound on the condition number.
    return equilibrate && rcond >= EPSILON && inverse_row * rcond < 1 &&
           find_singular_values(true) && values[k - 1] > rcond * values[0];
  }

  bool find_singular_values(bool equilibrate = false) const {
    load(equilibrate);
    return lapack.with_workspace(GESDD, 7 * k, 8 * k, 'N', k, k, m.data, m.col_stride, values,
                                 m.data, Index(1), m.data, Index(1));
  }

  // Sets x = pinv(M) y, or pinv(M^H) y, and returns the rank, or -1 if LAPACK fails. Without
  // `is_adjoint`, y becomes the residual. rcond must be in [eps, 1), or xGELSD would replace it.
  Index solve(Matrix y, bool is_adjoint, bool needs_values) const {
    // Rows at the level of rounding errors are dropped, which often leaves far less to do. The norm
    // of a column is a lower bound on the largest singular value.
    load(false);
    double budget = 0;
    for (Index j = 0; j < k; ++j) budget = max(budget, sum_of_squares(m.part(0, j, j + 1, 1)));
    budget *= square({{min<Number>(rcond, k * EPSILON) / 2}});
    const double allowed = budget;
    Index kept = k;
    while (kept > 1 && (budget -= sum_of_squares(m.from(kept - 1, kept - 1).top(1))) >= 0) --kept;

    const Matrix a = is_adjoint ? m.columns(0, kept) : m.top(kept);
    const Index sides = max<Index>(y.cols, 1);
    int64_t cell = 0;
    const Integers rank = {&cell, pivots.is_wide};
    const auto run = [&](Routine routine, Index reals, Index indices, auto extra) {
      load(false, is_adjoint);
      // LAPACK scales all columns together, so one that is not finite must not reach it.
      fill(x, ZERO);
      for (Index j = 0; j < y.cols; ++j)
        if (is_finite(y.columns(j, j + 1))) copy(y.from(0, j), x.part(0, j, a.rows, 1));
      return lapack.with_workspace(routine, reals, indices, a.rows, a.cols, sides, a.data,
                                   a.col_stride, x.data, x.col_stride, extra, &rcond, rank);
    };
    // Pivoted QR takes a third of an SVD's time. It is right if there is a gap at its rank: the
    // triangle that it keeps is well conditioned, and the rest is rounding error.
    const auto has_gap = [&](Index size) {
      double rest = 0, unused;
      for (Index i = size; i < kept; ++i) rest += sum_of_squares(a.from(i, i).top(1));
      return rest <= allowed && is_well_conditioned(a.part(0, 0, size, size), 0, unused);
    };
    for (Index j = 0; j < k; ++j) pivots.set(j, 0), values[j] = 0;
    // The lengths of the workspaces are bounds on the formulas in LAPACK's documentation.
    const bool is_solved =
        (!needs_values && run(GELSY, 2 * k, 0, pivots) && has_gap(rank.get(0))) ||
        run(GELSD, (k + 80) * (sides + 200), 64 * k, values);
    fill(x.from(a.cols, 0), ZERO);
    for (Index j = 0; j < y.cols; ++j)
      if (!is_finite(y.columns(j, j + 1))) fill_nan(x.columns(j, j + 1));
    if (!is_adjoint) load(false), lapack.multiply(MINUS_ONE, false, m, x, true, y);
    return is_solved ? rank.get(0) : -1;
  }

 private:
  // Copies M, or R with columns of unit norm, or the adjoint, to m.
  NOINLINE void load(bool equilibrate, bool is_adjoint = false) const {
    const Matrix target = is_adjoint ? m.transposed() : m;
    for (Index j = 0; j < k; ++j) {
      const Number factor = equilibrate ? 1 / sqrt(sum_of_squares(r.part(0, j, j + 1, 1)))
                                        : ldexp(1.0, exponents[j] - largest);
      for (Index i = 0; i < k; ++i) target(i, j) = i <= j ? r(i, j) * factor : ZERO;
    }
    conjugate(m, is_adjoint);
  }

  // Tests |T| |T^-1| in the Frobenius norm, which is at least the condition number of the triangle.
  // T is overwritten. `squares` is |T|^2, or 0 if unknown. `row` gets the largest row norm of T^-1.
  bool is_well_conditioned(Matrix t, double squares, double &row) const {
    if (squares == 0)
      for (Index j = 0; j < t.cols; ++j) squares += sum_of_squares(t.part(0, j, j + 1, 1));
    double inverse = lapack.invert_upper(t) ? 0 : NAN;
    double most = 0;
    for (Index i = 0; i < t.cols; ++i) {
      const double sum = sum_of_squares(t.from(i, i).top(1));
      inverse += sum, most = max(most, sum);
    }
    row = isnan(inverse) ? inverse : sqrt(most);
    return sqrt(squares * inverse) * rcond * RANK_MARGIN < 1;
  }

  const Lapack &lapack;
  const Matrix r, m;
  const Index k;
  const int *const exponents;
  const Number rcond;
  const Integers pivots;
};

}  // namespace
