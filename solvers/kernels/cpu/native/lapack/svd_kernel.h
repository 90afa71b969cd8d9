// The SVD by xGESDD, one matrix at a time, for sizes beyond the lanes.

#pragma once

#include "routines.h"

namespace {

// LAPACK is fastest on a tall matrix, so a wide one is transposed, and its factors with it.
void svd(Work *work) {
  const Operand *const operands = work->task.operands;
  const bool is_wide = operands[A].rows < operands[A].cols;
  const Index k = operands[S].rows, length = max(operands[A].rows, operands[A].cols);
  const Index width = max(operands[U].cols, operands[VH].rows);
  const Lapack lapack(*work);
  Scratch scratch;
  const Matrix a = new_matrix(scratch, length, k);
  const Matrix left = new_matrix(scratch, length, width);
  const Matrix right = new_matrix(scratch, k, width ? k : 0);
  Number *const values = scratch.take<Number>(k);
  const char job = width == 0 ? 'N' : width == k ? 'S' : 'A';
  // This is the length that xGESDD documents.
  const Index reals = width ? k * max(5 * k + 7, 2 * length + 2 * k + 1) : 7 * k;

  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), is_wide ? a.transposed() : a);
    if (work->task.options.hermitian) make_hermitian(a);
    const Number largest = largest_of(a);
    const int exponent = exponent_of(largest);
    scale(a, -exponent);
    const bool failed = finish_info(*work, matrix, isnan(largest) ? NOT_FINITE : 0);
    if (!failed && !lapack.with_workspace(GESDD, reals, 8 * k, job, length, k, a.data, a.col_stride,
                                          values, left.data, left.col_stride, right.data,
                                          right.col_stride))
      return request_fallback(*work, matrix);
    operand<Number>(*work, S, matrix).each([&](Number &s, Index i, Index) {
      s = failed ? NOT_A_NUMBER : ldexp(fabs(values[i]), exponent);
    });
    const auto store = [&](Name name, Matrix x) {
      if (!has(*work, name)) return;
      failed ? fill_nan(operand(*work, name, matrix)) : copy(x, operand(*work, name, matrix));
    };
    store(U, is_wide ? right.transposed() : left);
    store(VH, is_wide ? left.transposed() : right);
  });
}

}  // namespace
