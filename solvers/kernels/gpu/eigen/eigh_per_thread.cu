// The eigensystem of a Hermitian N x N matrix, for N up to 9.
//
// A thread owns a whole matrix and its eigenvectors, in registers, and iterates for as long as that
// matrix needs. Shared memory only stages loads and stores.

#include "eigen/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, conjugate;
};

KERNEL(BLOCK_THREADS, 1) eigh_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], v[N][N];
    Real w[N];
    wave.load(args.a, a);
    const eigen::Outcome outcome = eigen::decompose<VECTORS, JACOBI>(a, args.conjugate, w, v);
    eigen::store<VECTORS>(wave, outcome, args.w, w, args.v, v);
    if (wave.is_present()) args.status.report(wave.matrix(), outcome.code);
  });
}
