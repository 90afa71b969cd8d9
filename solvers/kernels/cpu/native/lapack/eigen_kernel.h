// eigh and eigvalsh by the steps of xHEEVD, with our block reflectors for the last.

#pragma once

#include "block_reflectors.h"

namespace {

void evd(Work *work) {
  enum { A, W, V, INFO };
  const Index n = work->task.operands[A].rows, wanted = has(*work, V) ? n : 0;
  const bool is_conjugate = work->task.options[0];
  Scratch scratch;
  const Lapack lapack(*work);
  const Matrix a = new_matrix(scratch, n, n), tau = new_matrix(scratch, n, 1);
  const Reflectors q(lapack, scratch, a.from(1, 0), n - 1, wanted);
  const Matrix v = new_matrix(scratch, n, wanted);
  // The tridiagonal matrix is real, and so are its eigenvectors.
  const auto z = IS_COMPLEX ? new_matrix<Number>(scratch, n, wanted)
                            : MatrixOf<Number>{(Number *)v.data, n, wanted, 1, v.across};
  Number *const d = scratch.take<Number>(n), *const e = scratch.take<Number>(n);
  // The lengths that xHETRD and xSTEDC document.
  const Index for_reduction = 64 * n, for_division = 1 + 4 * n + n * wanted, indices = 3 + 5 * n;
  Number *const space = scratch.take<Number>(max(for_reduction * PARTS, for_division));
  const Integers index_space = lapack.new_integers(scratch, indices);

  // Leaves the eigenvalues, times 2^-exponent, in d.
  const auto decompose = [&](int &exponent) {
    for (Index j = 0; j < n; ++j) fill(a.part(0, j, j, 1), ZERO), a(j, j) = {{real(a(j, j))}};
    const Number largest = largest_of(a);
    if (isnan(largest)) return NOT_FINITE;
    exponent = exponent_of(largest);
    scale(a, -exponent);
    conjugate(a, is_conjugate);
    lapack.checked(SYTRD, 'L', n, a.data, a.across, d, e, tau.data, space, for_reduction);
    if (!wanted) return lapack.checked(STERF, n, d, e) ? NO_CONVERGENCE : 0;
    if (lapack.checked(STEDC, 'I', n, d, e, z.data, z.across, space, for_division, index_space,
                       indices))
      return NO_CONVERGENCE;
    if (IS_COMPLEX) v.each([&](Element &x, Index i, Index j) { x = {{z(i, j)}}; });
    q.adopt(tau);
    q.multiply(false, v.from(1, 0));
    return 0;
  };

  each_matrix(*work, scratch, [&](Index matrix) {
    copy(operand(*work, A, matrix), a);
    int exponent = 0;
    const bool failed = report(*work, INFO, matrix, decompose(exponent));
    operand<Number>(*work, W, matrix).each([&](Number &w, Index i, Index) {
      w = failed ? NOT_A_NUMBER : ldexp(d[i], exponent);
    });
    if (wanted) failed ? spoil(operand(*work, V, matrix)) : copy(v, operand(*work, V, matrix));
  });
}

}  // namespace
