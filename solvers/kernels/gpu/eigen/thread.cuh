// The whole eigensystem of a matrix in one thread's registers.

#pragma once
#include "eigen/implicit_qr.cuh"
#include "eigen/jacobi.cuh"
#include "include/convergence.cuh"

namespace eigen {

// Brings the largest entry of the lower triangle near 1, and returns its magnitude. A matrix that
// is not finite becomes zero, on which nothing iterates.
template <int N> DEVICE int normalise(Scalar (&a)[N][N], bool conjugate) {
  int largest = 0;
  UNROLLED(i, 0, N) {
    a[i][i] = real(a[i][i]);
    UNROLL for (int j = 0; j <= i; ++j) largest = larger(largest, magnitude(a[i][j]));
  }
  const Real scale = power_of_two(-exponent_of(largest));
  UNROLLED(i, 0, N) {
    UNROLL for (int j = 0; j <= i; ++j)
      a[i][j] = is_finite_magnitude(largest) ? conj_if(conjugate, a[i][j]) * scale : Scalar(0);
  }
  return largest;
}

// Only neighbours trade places, so equal eigenvalues keep their order.
template <int N> DEVICE void sort(Real (&w)[N], Scalar (&v)[N][N]) {
  UNROLLED(pass, 0, N) {
    UNROLL for (int j = pass % 2; j + 1 < N; j += 2) {
      const bool descends = w[j + 1] < w[j];
      swap_if(descends, w[j], w[j + 1]);
      UNROLLED(i, 0, N) swap_if(descends, v[i][j], v[i][j + 1]);
    }
  }
}

struct Outcome {
  int code;
  Real scale;  // of the eigenvalues; NaN if the matrix has failed
};

// Reads the lower triangle of `a`, and destroys it.
template <bool VECTORS, bool JACOBI, int N>
DEVICE Outcome decompose(Scalar (&a)[N][N], bool conjugate, Real (&w)[N], Scalar (&v)[N][N]) {
  const int largest = normalise(a, conjugate);
  bool converged;
  if constexpr (JACOBI) converged = jacobi<VECTORS>(a, w, v);
  else converged = implicit_qr<VECTORS>(a, w, v);
  sort(w, v);
  const int code = iteration_code(largest, converged);
  return {code, code ? not_a_number<Real>() : power_of_two(exponent_of(largest))};
}

template <bool VECTORS, int N, class Wave>
DEVICE void store(const Wave &wave, Outcome outcome, const Batch<Real> &to_w, const Real (&w)[N],
                  const Batch<Scalar> &to_v, Scalar (&v)[N][N]) {
  Real values[N][1];
  UNROLLED(j, 0, N) {
    values[j][0] = w[j] * outcome.scale;
    UNROLLED(i, 0, N) v[i][j] = outcome.code ? not_a_number() : v[i][j];
  }
  wave.store(to_w, values);
  if constexpr (VECTORS) wave.store(to_v, v);
}

}  // namespace eigen
