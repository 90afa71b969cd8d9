// Cyclic Jacobi on a matrix in one thread's registers. It finds the small eigenvalues of a graded
// positive definite matrix to high relative accuracy, which no method that first reduces it does.

#pragma once
#include "include/rotation.cuh"

namespace eigen {

// Only the lower triangle of `a` is used. Returns whether it converged.
template <bool VECTORS, int N>
DEVICE bool jacobi(Scalar (&a)[N][N], Real (&w)[N], Scalar (&v)[N][N]) {
  constexpr int MOST_SWEEPS = 30;
  UNROLLED(i, 0, N) {
    w[i] = real(a[i][i]);
    UNROLLED(j, 0, N) v[i][j] = Real(i == j);
  }
  bool rotated = true;
  NO_UNROLL for (int sweep = 0; rotated && sweep < MOST_SWEEPS; ++sweep) {
    rotated = false;
    UNROLLED(p, 0, N) {
      UNROLLED(q, p + 1, N) {
        const Real negligible = fma(fabs(w[p] * w[q]), EPSILON * EPSILON / 4, SAFE_SQUARES);
        if (abs_squared(a[q][p]) <= negligible) continue;
        rotated = true;
        const Rotation<Scalar> rotation = diagonalise_pair(w[p], w[q], a[q][p]);
        a[q][p] = 0;
        UNROLLED(k, 0, N) {
          if (VECTORS) rotation.apply(v[k][p], v[k][q]);
          if (k == p || k == q) continue;
          Scalar &x = k > p ? a[k][p] : a[p][k], &y = k > q ? a[k][q] : a[q][k];
          Scalar left = conj_if(k < p, x), right = conj_if(k < q, y);
          rotation.apply(left, right);
          x = conj_if(k < p, left);
          y = conj_if(k < q, right);
        }
      }
    }
  }
  return !rotated;
}

}  // namespace eigen
