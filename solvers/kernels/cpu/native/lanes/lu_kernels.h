// LU and what is made of it, with one matrix in each lane, for batches up to about 128 x 128.

#pragma once

#include "determinant.h"
#include "elimination.h"
#include "small_lu.h"
#include "underflow.h"

namespace {

void solve(Work *work) {
  const int n = work->task.operands[A].rows;
  const Index nrhs = work->task.operands[B].cols;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), panel = new_panel(scratch, n, nrhs);
  Real *const pivots = scratch.take<Real>(n), *const factors = scratch.take<Real>(n);
  const auto general = [&](const Group &group) __attribute__((noinline)) {
    ColumnScales scales{factors};
    group.load(A, a);
    scales.scale_up(a);
    const Mask failed = group.finish_info(factor_lu(a, pivots));
    solve_panels(group, panel, nrhs, scales, failed, [&](Tile x) { solve_lu<true>(a, pivots, x); });
  };
  const Operand *const operands = work->task.operands;
  const bool has_vectors = nrhs == 1 && is_packed(operands[B]) && is_packed(operands[X]);
  if (!has_vectors || !in_registers<MOST_IN_REGISTERS>(*work, scratch, SmallSolve(), general))
    each_group(*work, scratch, general);
}

void getrf(Work *work) {
  const Operand *const operands = work->task.operands;
  Scratch scratch;
  const Tile a = new_tile(scratch, operands[A].rows, operands[A].cols);
  Real *const pivots = scratch.take<Real>(operands[PIVOTS].rows);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Real codes = factor_lu(a, pivots);
    group.finish_info(codes);
    fill_nan(a, codes < 0);
    group.store(LU, a);
    for (int j = 0; j < operands[PIVOTS].rows; ++j) group.store_integer(PIVOTS, j, pivots[j] + 1);
  });
}

// The inverse is U^-1 L^-1 P, and L^-1 is lower triangular.
inline void invert_lu(Tile lu, const Real *pivots, Tile x) {
  set_identity(x);
  for (int first = 0; first < x.cols; first += PANEL) {
    const Tile part = x.columns(first, min(first + PANEL, x.cols));
    solve_lower<true>(lu.from(first, first), part.from(first, 0));
    solve_upper<false>(lu, part);
  }
  for (int j = x.cols - 2; j >= 0; --j) exchange_rows(x.transposed(), j, pivots[j], j);
}

void inv(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), x = new_tile(scratch, n, n);
  Real *const pivots = scratch.take<Real>(n);
  const auto general = [&](const Group &group) __attribute__((noinline)) {
    group.load(A, a);
    const Mask failed = group.finish_info(factor_lu(a, pivots));
    invert_lu(a, pivots, x);
    fill_nan(x, failed);
    group.store(X, x);
  };
  constexpr int MOST = min(MOST_IN_REGISTERS, 4);
  const Operand &result = work->task.operands[X];
  const SmallInverse small{result.row_stride == 1 && result.col_stride == n};
  if (!(small.by_columns || is_packed(result)) ||
      !in_registers<MOST>(*work, scratch, small, general))
    each_group(*work, scratch, general);
}

// Scales the columns near an end of the range, which changes no choice of a pivot.
INLINE void moderate_columns(Tile a, Determinant &product) {
  for (int j = 0; j < a.cols; ++j) {
    Real peak = {};
    for (int i = 0; i < a.rows; ++i) peak = maximum(magnitude(a(i, j)), peak);
    const Mask is_tiny = peak < NEAR_UNDERFLOW, is_huge = peak > NEAR_OVERFLOW;
    if (!UNLIKELY(any(is_tiny | is_huge))) continue;
    const Real down = select(is_huge, splat(1 / HEADROOM), splat(1));
    const Real factor = select(is_tiny, splat(SCALE_UP), down);
    for (int i = 0; i < a.rows; ++i) a(i, j) = a(i, j) * factor;
    product.exponent -= log2_of_power(factor);
  }
}

void det(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n);
  Real *const pivots = scratch.take<Real>(n);
  const auto general = [&](const Group &group) __attribute__((noinline)) {
    Determinant product;
    group.load(A, a);
    moderate_columns(a, product);
    factor_lu(a, pivots);
    for (int k = 0; k < n; ++k) product.multiply_pivot(a(k, k), pivots[k] == splat(k));
    product.store(group);
  };
  if (!in_registers<MOST_IN_REGISTERS>(*work, scratch, SmallDeterminant(), general))
    each_group(*work, scratch, general);
}

// det(a) times the inverse. Where either is zero or out of range, the general path takes the limit.
void adjugate(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), x = new_tile(scratch, n, n);
  Real *const pivots = scratch.take<Real>(n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    const Mask failed = factor_lu(a, pivots) != 0;
    Determinant product;
    for (int k = 0; k < n; ++k) product.multiply_pivot(a(k, k), pivots[k] == splat(k));
    invert_lu(a, pivots, x);
    const Scalar det = product.mantissa * power_of_two(product.exponent);
    for (int i = 0; i < n; ++i)
      for (int j = 0; j < n; ++j) x(i, j) = x(i, j) * det;
    const Mask is_extreme = absolute(product.exponent) > BIAS - FRACTION_BITS;
    group.request_fallback(failed | is_extreme | is_not_finite(x));
    group.store(X, x);
  });
}

void getrs(Work *work) {
  const int n = work->task.operands[LU].rows, trans = work->task.options.trans;
  const Index nrhs = work->task.operands[B].cols;
  Scratch scratch;
  const Tile lu = new_tile(scratch, n, n), panel = new_panel(scratch, n, nrhs);
  Real *const pivots = scratch.take<Real>(n);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(LU, lu);
    conjugate(lu, trans == 'C');
    // The last pivot of a square LU is n. Checking it catches pivots that count from 0.
    Mask has_bad_pivot = group.load_integer(PIVOTS, n - 1) != splat(n);
    for (int j = 0; j < n; ++j) {
      const Real pivot = group.load_integer(PIVOTS, j);
      has_bad_pivot |= (pivot < 1) | (pivot > splat(n));
      pivots[j] = select(has_bad_pivot, Real{}, pivot - 1);
    }
    solve_panels(group, panel, nrhs, {}, has_bad_pivot, [&](Tile x) {
      trans == 'N' ? solve_lu<false>(lu, pivots, x) : solve_lu_transposed(lu, pivots, x);
    });
  });
}

void trsm(Work *work) {
  const Task &task = work->task;
  const bool is_lower = task.options.lower, is_unit = task.options.unit;
  const bool is_checked = task.operands[INFO].rows > 0;
  const int n = task.operands[A].rows;
  const Index nrhs = task.operands[B].cols;
  Scratch scratch;
  const Tile a = new_tile(scratch, n, n), panel = new_panel(scratch, n, nrhs);
  each_group(*work, scratch, [&](const Group &group) {
    group.load(A, a);
    conjugate(a, task.options.conjugate);
    const Tile l = is_lower ? a : a.reversed();
    Mask failed = {};
    if (is_checked) {
      for (int i = 0; i < n; ++i) failed |= is_not_finite(l.part(i, 0, 1, i + !is_unit));
      const Real zero = is_unit ? Real{} : first_zero_on_diagonal(a);
      failed = group.finish_info(select(failed, splat(NOT_FINITE), zero));
    }
    solve_panels(group, panel, nrhs, {}, failed, [&](Tile x) {
      const Tile ordered = is_lower ? x : x.flipped();
      is_unit ? solve_lower<true>(l, ordered) : solve_lower<false>(l, ordered);
    });
  });
}

}  // namespace
