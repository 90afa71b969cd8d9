// The eigensystem of a Hermitian N x N matrix, for N up to 9.
//
// A thread owns a whole matrix and its eigenvectors, in registers, and iterates for as long as that
// matrix needs. Shared memory only stages loads and stores.

#include "eigen/implicit_qr.cuh"
#include "eigen/jacobi.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, conjugate;
};

// Brings the largest entry of the lower triangle near 1, and returns its magnitude. A matrix that
// is not finite becomes zero, on which nothing iterates.
DEVICE int normalise(Scalar (&a)[N][N], bool conjugate) {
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
DEVICE void sort(Real (&w)[N], Scalar (&v)[N][N]) {
  UNROLLED(pass, 0, N) {
    UNROLL for (int j = pass % 2; j + 1 < N; j += 2) {
      const bool descends = w[j + 1] < w[j];
      swap_if(descends, w[j], w[j + 1]);
      UNROLLED(i, 0, N) swap_if(descends, v[i][j], v[i][j + 1]);
    }
  }
}

KERNEL(BLOCK_THREADS, 1) eigh_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], v[N][N];
    Real w[N], values[N][1];
    wave.load(args.a, a);
    const int largest = normalise(a, args.conjugate);
    bool converged;
    if constexpr (JACOBI) converged = eigen::jacobi<VECTORS>(a, w, v);
    else converged = eigen::implicit_qr<VECTORS>(a, w, v);
    sort(w, v);

    const int code = !is_finite_magnitude(largest) ? NOT_FINITE : converged ? 0 : NO_CONVERGENCE;
    const Real scale = code ? not_a_number<Real>() : power_of_two(exponent_of(largest));
    UNROLLED(j, 0, N) {
      values[j][0] = w[j] * scale;
      UNROLLED(i, 0, N) v[i][j] = code ? not_a_number() : v[i][j];
    }
    wave.store(args.w, values);
    if constexpr (VECTORS) wave.store(args.v, v);
    if (wave.is_present()) args.status.report(wave.matrix(), code);
  });
}
