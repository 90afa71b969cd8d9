// eigh and eigvalsh by the steps of xHEEVD, one matrix at a time, for sizes beyond the lanes. Our
// block reflectors transform the eigenvectors back.

#pragma once

#include "block_reflectors.h"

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

template <class Steps> void evd(Work *work) {
  const Index n = work->task.operands[A].rows, wanted = has(*work, V) ? n : 0;
  const bool is_conjugate = work->task.options.conjugate;
  Scratch scratch;
  const Steps steps(*work, scratch, n, wanted);
  const Matrix a = steps.a, tau = new_matrix(scratch, n, 1), v = new_matrix(scratch, n, wanted);
  const Reflectors q(steps, scratch, a.from(1, 0), n - 1, wanted);
  Number *const d = scratch.take<Number>(n), *const e = scratch.take<Number>(n);

  // Leaves the eigenvalues, times 2^-exponent, in d.
  const auto decompose = [&](int &exponent) {
    for (Index j = 0; j < n; ++j) fill(a.part(0, j, j, 1), ZERO), a(j, j) = {{real(a(j, j))}};
    const Number largest = largest_of(a);
    if (isnan(largest)) return NOT_FINITE;
    exponent = exponent_of(largest);
    scale(a, -exponent);
    conjugate(a, is_conjugate);
    steps.reduce(d, e, tau.data);
    if (!wanted) return steps.checked(STERF, n, d, e) ? NO_CONVERGENCE : 0;
    if (!steps.find_vectors(d, e, v)) return NO_CONVERGENCE;
    q.build_t(tau);
    q.multiply(false, v.from(1, 0));
    return 0;
  };

  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    int exponent = 0;
    const bool failed = finish_info(*work, matrix, decompose(exponent));
    operand<Number>(*work, W, matrix).each([&](Number &w, Index i, Index) {
      w = failed ? NOT_A_NUMBER : ldexp(d[i], exponent);
    });
    if (wanted) failed ? fill_nan(operand(*work, V, matrix)) : copy(v, operand(*work, V, matrix));
  });
}

}  // namespace
