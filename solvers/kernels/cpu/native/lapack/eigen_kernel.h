// eigh by the steps of xHEEVD, one matrix at a time, beyond the lanes, and the generalised
// problem and the matrix functions that are made of it. Our block reflectors transform back.

#pragma once

#include "../function.h"
#include "block_reflectors.h"
#include "cholesky_kernels.h"

namespace {

// `wanted` is the number of eigenvectors, which is n or 0.
class LapackEigenSteps : public Lapack {
 public:
  LapackEigenSteps(Work &work, Scratch &scratch, Index n, Index wanted)
      : Lapack(work),
        a(new_matrix(scratch, n, n)),
        for_hetrd(64 * n),
        for_stedc(1 + 4 * n + n * wanted),
        indices(3 + 5 * n),
        space(scratch.take<Number>(max(for_hetrd * PARTS, for_stedc))),
        index_space(new_integers(scratch, indices)),
        reals(new_matrix<Number>(scratch, n, IS_COMPLEX ? wanted : 0)) {}

  const Matrix a;

  void reduce(Number *d, Number *e, Element *tau) const {
    checked(SYTRD, 'L', a.rows, a.data, a.col_stride, d, e, tau, space, for_hetrd);
  }

  // Finds the tridiagonal matrix's eigenvectors, which are real. Returns whether it converged.
  bool find_vectors(Number *d, Number *e, Matrix v) const {
    Number *const z = IS_COMPLEX ? reals.data : v.data->parts;
    if (checked(STEDC, 'I', a.rows, d, e, z, IS_COMPLEX ? reals.col_stride : v.col_stride, space,
                for_stedc, index_space, indices))
      return false;
    if (IS_COMPLEX) v.each([&](Element &x, Index i, Index j) { x = {{reals(i, j)}}; });
    return true;
  }

 private:
  // These are the workspace lengths that xHETRD and xSTEDC document.
  const Index for_hetrd, for_stedc, indices;
  Number *const space;
  const Integers index_space;
  const MatrixOf<Number> reals;
};

template <class Steps> class Eigensolver {
 public:
  Eigensolver(Work &work, Scratch &scratch, Index n, bool has_vectors)
      : steps(work, scratch, n, has_vectors * n), a(steps.a),
        v(new_matrix(scratch, n, has_vectors * n)), w(scratch.take<Number>(n)),
        e(scratch.take<Number>(n)), tau(new_matrix(scratch, n, 1)),
        q(steps, scratch, a.from(1, 0), n - 1, v.cols), work(work) {}

  // Finds w and v from the lower triangle of `a`, which it destroys. Returns the failure code.
  int decompose() const {
    for (Index j = 0; j < a.cols; ++j) fill(a.part(0, j, j, 1), ZERO), a(j, j) = {{real(a(j, j))}};
    const Number largest = largest_of(a);
    if (isnan(largest)) return NOT_FINITE;
    const int exponent = exponent_of(largest);
    scale(a, -exponent);
    steps.reduce(w, e, tau.data);
    if (v.cols ? !steps.find_vectors(w, e, v) : steps.checked(STERF, a.rows, w, e))
      return NO_CONVERGENCE;
    for (Index i = 0; i < a.rows; ++i) w[i] = ldexp(w[i], exponent);
    if (v.cols) q.build_t(tau), q.multiply(false, v.from(1, 0));
    return 0;
  }

  void store(Index matrix, bool failed) const {
    operand<Number>(work, W, matrix).each([&](Number &value, Index i, Index) {
      value = failed ? NOT_A_NUMBER : w[i];
    });
    if (v.cols) failed ? fill_nan(operand(work, V, matrix)) : copy(v, operand(work, V, matrix));
  }

  const Steps steps;
  const Matrix a, v;
  Number *const w;

 private:
  Number *const e;
  const Matrix tau;
  const Reflectors q;
  const Work &work;
};

template <class Steps> void evd(Work *work) {
  Scratch scratch;
  const Eigensolver<Steps> solver(*work, scratch, work->task.operands[A].rows, has(*work, V));
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), solver.a);
    conjugate(solver.a, work->task.options.conjugate);
    solver.store(matrix, finish_info(*work, matrix, solver.decompose()));
  });
}

// With b = L L^H, the eigensystem is that of L^-1 a L^-H. A thread factors a shared b once.
template <class Steps, class Cholesky> void gvd(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Eigensolver<Steps> solver(*work, scratch, n, has(*work, V));
  const Cholesky factor(*work, scratch, n);
  const Matrix a = solver.a, half = solver.v.cols ? solver.v : new_matrix(scratch, n, n);
  bool is_factored = false;
  int of_b = 0;
  each_matrix(*work, scratch, [&](Index matrix) {
    if (!is_factored) of_b = factor_cholesky(factor, operand(*work, B, matrix));
    is_factored = work->task.operands[B].batch_stride == 0;
    int code = of_b;
    if (code == 0) {
      copy(operand(*work, A, matrix), half);
      make_hermitian(half);
      factor.divide_from_right(true, half);
      copy(half.transposed(), a), conjugate(a, true);
      factor.divide_from_right(true, a);
      code = solver.decompose();
    }
    if (code == 0 && solver.v.cols) {
      copy(solver.v.transposed(), a), conjugate(a, true);
      factor.divide_from_right(false, a);
      copy(a.transposed(), solver.v), conjugate(solver.v, !work->task.options.conjugate);
    }
    solver.store(matrix, finish_info(*work, matrix, code));
  });
}

inline Number apply_function(const Options &f, Number w, Number largest) {
  Number x = max<Number>(w, f.floor);
  if (is_root(f) && x < 0 && -x < ROOT_OF_EPSILON * largest) x = 0;
  return (f.kind == 'E' ? exp(x) : f.kind == 'L' ? log(x) : pow(x, Number(f.p))) + (w - w);
}

// The result is formed in panels, which leaves out most of its upper triangle.
constexpr Index FUNCTION_PANEL = 48;

template <class Steps> void funm(Work *work) {
  const Index n = work->task.operands[A].rows;
  Scratch scratch;
  const Eigensolver<Steps> solver(*work, scratch, n, true);
  const Matrix a = solver.a, v = solver.v, panel = new_matrix(scratch, n, min(n, FUNCTION_PANEL));
  Number *const values = scratch.take<Number>(n);
  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    conjugate(a, work->task.options.conjugate);
    int code = solver.decompose();
    for (Index i = 0; i < n && code == 0; ++i) {
      values[i] = apply_function(work->task.options, solver.w[i], solver.w[n - 1]);
      code = isfinite(values[i]) ? 0 : OUTSIDE_DOMAIN;
    }
    const bool failed = finish_info(*work, matrix, code);
    if (has(*work, V)) solver.store(matrix, failed);
    if (failed) return fill_nan(operand(*work, X, matrix));
    each_panel(panel, n, [&](Matrix right, Index first) {
      copy(v.from(first, 0).transposed(), right), conjugate(right, true);
      right.each([&](Element &x, Index k, Index) { x = x * values[k]; });
      const Matrix below = a.part(first, first, n - first, right.cols);
      solver.steps.multiply(ONE, false, v.from(first, 0), right, false, below);
    });
    make_hermitian(a);
    copy(a, operand(*work, X, matrix));
  });
}

}  // namespace
