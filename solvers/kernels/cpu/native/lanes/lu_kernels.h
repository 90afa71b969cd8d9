// solve, getrf, getrs and trsm with one matrix in each lane, for batches up to about 128 x 128.

#pragma once

#include "elimination.h"
#include "small_solve.h"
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
  if (!solve_in_registers(*work, scratch, general)) each_group(*work, scratch, general);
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
