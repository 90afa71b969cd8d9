// The Cholesky factorisation and what is made of it, one matrix at a time. The factor of a finite
// matrix has no extreme pivot, so only a caller's factor may need the general path.

#pragma once

#include "determinant.h"
#include "routines.h"
#include "underflow.h"

namespace {

// It works on the lower triangle of `a`, which is column-major.
class LapackCholeskySteps : Lapack {
 public:
  LapackCholeskySteps(Work &work, Scratch &scratch, Index n, bool = false)
      : Lapack(work), a(new_matrix(scratch, n, n)) {}

  const Matrix a;

  template <class Body> void each_band(Body body) const {
    for (Index first = 0; first < a.rows; first += 16) body(first, min(first + 16, a.rows));
  }

  Index factor() const {
    const Index code = checked(POTRF, 'L', a.rows, a.data, a.col_stride);
    // In an indefinite matrix an overflow can give a NaN pivot, which OpenBLAS passes over.
    for (Index j = 0; j < (code ? code : a.cols); ++j)
      if (!(real(a(j, j)) > 0)) return j + 1;
    return code;
  }

  void solve(Matrix x) const {
    checked(POTRS, 'L', x.rows, x.cols, a.data, a.col_stride, x.data, x.col_stride);
  }

  // x becomes x L^-H, or x L^-1.
  void divide_from_right(bool is_adjoint, Matrix x) const {
    call(TRSM, 'R', 'L', is_adjoint ? 'C' : 'N', 'N', x.rows, x.cols, &ONE, a.data, a.col_stride,
         x.data, x.col_stride);
  }

  void invert() const { checked(POTRI, 'L', a.rows, a.data, a.col_stride); }
};

// Returns the failure code. The steps never see a matrix that is not finite.
template <class Steps> int factor_cholesky(const Steps &steps, Matrix source) {
  const Matrix a = steps.a;
  bool all_finite = true;
  steps.each_band([&](Index first, Index last) {
    copy(source.from(first, first), a.columns(first, last).from(first, 0));
    for (Index j = first; j < last; ++j) {
      memset(&a(0, j), 0, j * sizeof(Element));
      a(j, j) = {{real(a(j, j))}};
      if (!is_finite(a.part(j, j, a.rows - j, 1)))
        __atomic_store_n(&all_finite, false, __ATOMIC_RELAXED);
    }
  });
  return all_finite ? steps.factor() : NOT_FINITE;
}

template <class Steps> void potrf(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Steps steps(*work, scratch, n);
  const Matrix a = steps.a;
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix c = operand(*work, C, matrix);
    const bool clears = work->task.options.clear;
    if (finish_info(*work, matrix, factor_cholesky(steps, operand(*work, A, matrix)))) {
      if (clears) return fill_nan(c);
      fill_nan(a);
    }
    steps.each_band([&](Index first, Index last) {
      copy(a.from(first, 0), c.part(first, 0, last - first, first));
      for (Index i = first; i < last; ++i) {
        for (Index j = first; j <= i; ++j) c(i, j) = a(i, j);
        if (clears) fill(c.part(i, i + 1, 1, n - i - 1).transposed(), ZERO);
      }
    });
  });
}

// potrs if IS_FACTORED, and else posv.
template <class Steps, bool IS_FACTORED> void definite_solve(Work *work) {
  const Index n = work->task.operands[B].rows;
  Scratch scratch;
  const Steps steps(*work, scratch, n);
  const Matrix panel = new_panel(scratch, n, work->task.operands[B].cols);
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    if (IS_FACTORED) {
      copy(operand(*work, C, matrix), steps.a);
      if (has_extreme_diagonal(steps.a)) return request_fallback(*work, matrix);
    } else if (finish_info(*work, matrix, factor_cholesky(steps, operand(*work, A, matrix)))) {
      return fill_nan(x);
    }
    conjugate(steps.a, work->task.options.conjugate);
    solve_panels(operand(*work, B, matrix), panel, x, nullptr,
                 [&](Matrix part) { steps.solve(part); });
  });
}

template <class Steps> void definite_inv(Work *work) {
  Scratch scratch;
  const Steps steps(*work, scratch, work->task.operands[A].rows, true);
  const Matrix a = steps.a;
  each_matrix(*work, scratch, [&](Index matrix) {
    const Matrix x = operand(*work, X, matrix);
    if (finish_info(*work, matrix, factor_cholesky(steps, operand(*work, A, matrix))))
      return fill_nan(x);
    steps.invert();
    // Above the diagonal, a row of the result is the conjugate of a column below it.
    steps.each_band([&](Index first, Index last) {
      copy(a.from(first, 0), x.part(first, 0, last - first, last));
      for (Index i = first; i < last; ++i) {
        const Matrix right = x.from(i, i).top(1).transposed();
        copy(a.from(i, i), right), conjugate(right, true);
        x(i, i) = {{real(a(i, i))}};
      }
    });
  });
}

template <class Steps> void definite_det(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Steps steps(*work, scratch, n);
  each_matrix(*work, scratch, [&](Index matrix) {
    const int code = factor_cholesky(steps, operand(*work, A, matrix));
    Determinant product;
    for (Index k = 0; code == 0 && k < 2 * n; ++k) product.multiply(steps.a(k / 2, k / 2));
    product.store(*work, matrix, code != 0);
  });
}

}  // namespace
