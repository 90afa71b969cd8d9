// The SVD and what is made of it, with one matrix in each lane, for batches to about 320 x 320.

#pragma once

#include "elimination.h"
#include "svd.h"

namespace {

// c = a diag(weights) b^T. This scales the columns of a.
NOINLINE void recompose(Tile a, const Real *weights, Tile b, Tile c) {
  a.each([&](Scalar &x, int, int j) { x = x * -weights[j]; });
  set_zero(c);
  subtract_product(c, a, b.transposed());
}

void svd(Work *work) {
  const Operand *const operands = work->task.operands;
  const int k = operands[S].rows, width = max(operands[U].cols, operands[VH].rows);
  Scratch scratch;
  Svd svd(work->task, scratch, width);
  each_group(*work, scratch, [&](const Group &group) {
    const Mask failed = svd.decompose(group);
    const Real scale = select(failed, splat(NOT_A_NUMBER), svd.power);
    for (int j = 0; j < k; ++j) svd.values()[j] *= scale;
    group.store(S, as_column(svd.values(), k));
    if (group.has(U)) group.store_result(U, svd.left().columns(0, operands[U].cols), failed);
    if (group.has(VH))
      group.store_result(VH, svd.right().columns(0, operands[VH].rows).transposed(), failed);
  });
}

void pinv(Work *work) {
  const int m = work->task.operands[A].rows, n = work->task.operands[A].cols, k = min(m, n);
  const Number rcond = work->task.options.rcond;
  Scratch scratch;
  Svd svd(work->task, scratch, k);
  const Tile x = new_tile(scratch, n, m);
  each_group(*work, scratch, [&](const Group &group) {
    const Mask failed = svd.decompose(group);
    Real *const values = svd.values(), rank = {};
    const Real cutoff = values[0] * rcond, unscale = inverse_of_power(svd.power);
    for (int j = 0; j < k; ++j) {
      const Mask is_kept = values[j] > cutoff;
      rank += select(is_kept, splat(1), Real{});
      values[j] = select(is_kept, unscale / values[j], Real{});
    }
    recompose(svd.right(), values, svd.left(), x);
    conjugate(x);
    group.store_result(X, x, failed);
    group.store_integer(RANK, 0, select(failed, splat(-1), rank));
  });
}

void polar(Work *work) {
  const int m = work->task.operands[A].rows, n = work->task.operands[A].cols, k = min(m, n);
  Scratch scratch;
  Svd svd(work->task, scratch, k);
  const Tile u = new_tile(scratch, m, n), p = new_tile(scratch, n, n), v = new_tile(scratch, n, k);
  Real *const ones = scratch.take<Real>(k);
  each_group(*work, scratch, [&](const Group &group) {
    const Mask failed = svd.decompose(group);
    for (int j = 0; j < k; ++j) ones[j] = splat(1);
    recompose(svd.left(), ones, svd.right(), u);
    group.store_result(U, u, failed);
    v.each([right = svd.right()](Scalar &x, int i, int j) { x = conj(right(i, j)); });
    recompose(v, svd.values(), svd.right(), p);
    p.each([&](Scalar &x, int i, int j) {
      x = j < i ? conj(p(j, i)) : (j > i ? x : scalar(real(x))) * svd.power;
    });
    group.store_result(P, p, failed);
  });
}

// Where U Vh would reflect, the vector of the least singular value turns round.
void nearest_rotation(Work *work) {
  const int n = work->task.operands[A].rows;
  Scratch scratch;
  Svd svd(work->task, scratch, n);
  const Tile r = new_tile(scratch, n, n);
  each_group(*work, scratch, [&](const Group &group) {
    const Mask failed = svd.decompose(group);
    Real *const signs = svd.values();
    for (int j = 0; j < n; ++j) signs[j] = splat(1);
    signs[n - 1] = select(svd.is_reflection, splat(-1), splat(1));
    recompose(svd.left(), signs, svd.right(), r);
    group.store_result(R, r, failed);
  });
}

}  // namespace
