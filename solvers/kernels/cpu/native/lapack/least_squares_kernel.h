// Least squares, one matrix at a time, for sizes beyond the lanes. The factors Q R D are
// those of lanes/least_squares_kernel.h.

#pragma once

#include "block_reflectors.h"
#include "rank.h"

namespace {

template <class Steps> void lstsq(Work *work) {
  const Task &task = work->task;
  const Index m = task.operands[A].rows, n = task.operands[A].cols, k = min(m, n);
  const Index nrhs = task.operands[B].cols;
  const Number rcond = task.options.rcond;
  const bool is_wide = m < n, finds_rank = !isnan(rcond);
  const bool can_truncate = rcond >= EPSILON && rcond < 1;
  const bool has_residuals = has(*work, RESIDUALS), has_values = has(*work, SINGULAR_VALUES);
  Scratch scratch;
  const Steps steps(*work, scratch, k);
  const Matrix t = new_matrix(scratch, max(m, n), k), r = t.top(k);
  const Matrix panel = new_panel(scratch, t.rows, nrhs);
  const Reflectors q(steps, scratch, t, k, max(k, panel.cols));
  int *const exponents = scratch.take<int>(k), *const sizes = scratch.take<int>(panel.cols);
  RankSolver solver(steps, scratch, r, exponents, panel.cols, rcond);

  // Solves for the columns of b from `first` on, through c. Returns the rank, or -1 for a fallback.
  const auto solve = [&](Index matrix, Matrix c, Index first, bool is_full_rank) {
    const Matrix y = c.top(k), solution = is_full_rank ? y : solver.x;
    copy(operand(*work, B, matrix).from(0, first), c.top(m));
    Index rank = k;
    if (is_wide && is_full_rank) {
      y.each([&](Element &x, Index i, Index) { x = x * ldexp(Number(1), -exponents[i]); });
      steps.solve_upper(true, r, y);
    } else {
      normalise_columns(c.top(m), sizes);
      if (!is_wide) q.multiply(true, c);
      if (is_full_rank) steps.solve_upper(false, r, y);
      else rank = solver.solve(y, is_wide, has_values);
      for (Index j = 0; has_residuals && j < c.cols; ++j)
        operand<Number>(*work, RESIDUALS, matrix)(first + j, 0) = sum_of_squares(
            c.columns(j, j + 1).from(is_full_rank ? k : 0, 0), ldexp(Number(1), sizes[j]));
      y.each([&](Element &x, Index i, Index j) {
        const int exponent = sizes[j] - (is_full_rank ? exponents[i] : solver.largest);
        x = map_parts(solution(i, j), [=](Number part) { return ldexp(part, exponent); });
      });
    }
    if (is_wide) fill(c.from(k, 0), ZERO), q.multiply(false, c);
    copy(c, operand(*work, X, matrix).columns(first, first + c.cols));
    return rank;
  };

  each_matrix(*work, scratch, [&](Index matrix) {
    const auto store_reals = [&](Name name, auto value) {
      if (has(*work, name))
        operand<Number>(*work, name, matrix).each([&](Number &x, Index i, Index) { x = value(i); });
    };
    copy(operand(*work, A, matrix), is_wide ? t.transposed() : t);
    conjugate(t, is_wide);
    int code = normalise_columns(t, exponents) ? 0 : NOT_FINITE;
    if (code == 0) q.factor();
    if (code == 0 && !finds_rank) code = first_zero_on_diagonal(r);
    Index rank = -1;
    if (finish_info(*work, matrix, code)) {
      const auto nan = [](Index) { return NOT_A_NUMBER; };
      store_reals(RESIDUALS, nan), store_reals(SINGULAR_VALUES, nan);
      fill_nan(operand(*work, X, matrix));
    } else {
      const bool is_full_rank =
          finds_rank ? solver.has_full_rank(task.options.equilibrate) : !has_extreme_diagonal(r);
      if (is_full_rank ? has_values && !solver.find_singular_values() : !can_truncate)
        return request_fallback(*work, matrix);
      // This runs once even without right-hand sides, since it finds the rank.
      for (Index first = 0; first < max<Index>(nrhs, 1); first += MOST_PANEL_COLUMNS) {
        rank = solve(matrix, panel.columns(0, min(panel.cols, nrhs - first)), first, is_full_rank);
        if (rank < 0) return request_fallback(*work, matrix);
      }
      const auto unscaled = [&](Index i) { return ldexp(solver.values[i], solver.largest); };
      store_reals(SINGULAR_VALUES, unscaled);
    }
    if (has(*work, RANK)) operand<int32_t>(*work, RANK, matrix)(0, 0) = rank;
  });
}

}  // namespace
