// Least squares for the matrices that prove to have full rank, by the method of the lanes' kernel.

#pragma once

#include "block_reflectors.h"

namespace {

// Of a times 2^exponent.
double sum_of_squares(Matrix a, int exponent = 0) {
  const Number factor = ldexp(Number(1), exponent);
  double sum = 0;
  a.each([&](Element x, Index, Index) { sum += square(x * factor); });
  return sum;
}

// |M| |M^-1| in the Frobenius norm. M is R D, or if `equilibrate`, R with columns of unit norm.
double bound_condition(const Lapack &lapack, Matrix r, const int *exponents, bool equilibrate,
                       Matrix inverse) {
  const Index k = r.cols;
  copy(r, inverse);
  if (lapack.checked(TRTRI, 'U', 'N', k, inverse.data, inverse.across)) return INFINITY;
  int largest = exponents[0];
  for (Index j = 0; j < k; ++j) largest = max(largest, exponents[j]);
  double forward = 0, backward = 0;
  for (Index j = 0; j < k; ++j) {
    const double squares = sum_of_squares(r.part(0, j, j + 1, 1));
    const double weight = equilibrate ? 1 / squares : ldexp(1.0, 2 * (exponents[j] - largest));
    forward += squares * weight;
    backward += sum_of_squares(inverse.part(j, j, 1, k - j)) / weight;
  }
  return sqrt(forward * backward);
}

void lstsq(Work *work) {
  enum { A, B, X, RESIDUALS, RANK, SINGULAR_VALUES, INFO };
  const Task &task = work->task;
  const Index m = task.operands[A].rows, n = task.operands[A].cols, k = min(m, n);
  const Index nrhs = task.operands[B].cols;
  const bool is_wide = m < n, equilibrate = task.options[1];
  const bool has_residuals = has(*work, RESIDUALS);
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix t = new_matrix(scratch, max(m, n), k), r = t.top(k);
  const Matrix panel = new_panel(scratch, t.rows, nrhs), inverse = new_matrix(scratch, k, k);
  const Reflectors q(lapack, scratch, t, k, max(k, panel.cols));
  int *const exponents = scratch.take<int>(k), *const sizes = scratch.take<int>(panel.cols);

  const auto solve_wide = [&](Matrix c) {
    c.each([&](Element &x, Index i, Index) {
      x = i < k ? x * ldexp(Number(1), -exponents[i]) : ZERO;
    });
    lapack.solve_triangle('U', 'C', 'N', r, c.top(k));
    q.multiply(false, c);
  };
  const auto solve_tall = [&](Matrix c) {
    normalise_columns(c, sizes);
    q.multiply(true, c);
    lapack.solve_triangle('U', 'N', 'N', r, c.top(k));
    c.top(k).each([&](Element &x, Index i, Index j) {
      x = map_parts(x, [&](Number part) { return ldexp(part, sizes[j] - exponents[i]); });
    });
  };

  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    const auto residuals = operand<Number>(*work, RESIDUALS, matrix);
    copy(operand(*work, A, matrix), is_wide ? t.transposed() : t);
    conjugate(t, is_wide);
    int code = normalise_columns(t, exponents) ? 0 : NOT_FINITE;
    if (code == 0) q.factor();
    if (code == 0 && task.rcond < 0) code = first_zero_on_diagonal(r);
    if (has(*work, RANK)) operand<int32_t>(*work, RANK, matrix)(0, 0) = code ? -1 : k;
    if (report(*work, INFO, matrix, code)) {
      if (has_residuals) residuals.each([](Number &sum, Index, Index) { sum = NOT_A_NUMBER; });
      return spoil(x);
    }
    if (has_extreme_diagonal(r)) return mark_in_doubt(*work, matrix);
    if (task.rcond >= 0) {
      const double bound = bound_condition(lapack, r, exponents, equilibrate, inverse);
      if (!(bound * task.rcond * RANK_MARGIN < 1)) return mark_in_doubt(*work, matrix);
    }
    each_panel(panel, nrhs, [&](Matrix c, Index first, Index last) {
      copy(operand(*work, B, matrix).columns(first, last), c.top(m));
      is_wide ? solve_wide(c) : solve_tall(c);
      copy(c, x.columns(first, last));
      for (Index j = 0; has_residuals && j < c.cols; ++j)
        residuals(first + j, 0) = sum_of_squares(c.part(k, j, m - k, 1), sizes[j]);
    });
  });
}

}  // namespace
