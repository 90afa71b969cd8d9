// The generalised eigenproblem a v = w b v of order N, for N up to 9. With b = L L^H, it is that of
// L^-1 a L^-H.
//
// A thread owns a whole problem, in registers. While it iterates, L waits in the thread's slot of
// shared memory, which otherwise stages loads and stores.

#include "cholesky/thread.cuh"
#include "eigen/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a, b;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, conjugate;
};

// xHEGS2, on the lower triangles.
DEVICE void reduce(Scalar (&a)[N][N], const Scalar (&l)[N][N], const Real (&reciprocals)[N]) {
  UNROLLED(k, 0, N) {
    const Real pivot = real(a[k][k]) * reciprocals[k] * reciprocals[k];
    a[k][k] = pivot;
    UNROLLED(i, k + 1, N) a[i][k] = mul_add(-pivot / 2, l[i][k], a[i][k] * reciprocals[k]);
    UNROLLED(i, k + 1, N) UNROLLED(j, k + 1, i + 1)
      a[i][j] = mul_add(-a[i][k], conj(l[j][k]), mul_add(-l[i][k], conj(a[j][k]), a[i][j]));
    UNROLLED(i, k + 1, N) {
      a[i][k] = mul_add(-pivot / 2, l[i][k], a[i][k]);
      UNROLLED(j, k + 1, i) a[i][k] = mul_add(-l[i][j], a[j][k], a[i][k]);
      a[i][k] *= reciprocals[i];
    }
  }
}

KERNEL(BLOCK_THREADS, 1) gvd_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], l[N][N], v[N][N];
    Real w[N], reciprocals[N];
    constexpr bool HOLDS_BOTH = sizeof(a) <= 400 || SHARES_B;  // while they are on their way
    if constexpr (HOLDS_BOTH) wave.fetch(args.a, a);
    if constexpr (SHARES_B) UNROLLED(i, 0, N) UNROLLED(j, 0, i + 1) l[i][j] = args.b(0, i, j);
    else wave.load(args.b, l);
    if constexpr (!HOLDS_BOTH) wave.fetch(args.a, a);
    const int of_b = cholesky::factor_and_check(l, reciprocals);
    wave.distribute(a);
    reduce(a, l, reciprocals);
    Scalar *kept = wave.template own_slot<N * N>();
    UNROLLED(i, 0, VECTORS ? N : 0) UNROLLED(j, 0, i + 1)
      kept[i * N + j] = i == j ? Scalar(reciprocals[i]) : conj_if(args.conjugate, l[i][j]);

    eigen::Outcome outcome = eigen::decompose<VECTORS, JACOBI>(a, args.conjugate, w, v);
    if (of_b) outcome = {of_b, not_a_number<Real>()};
    if constexpr (VECTORS) {
      sync_wave();  // This makes the compiler read L again, and not hold it in registers.
      UNROLL for (int k = N - 1; k >= 0; --k) {
        UNROLLED(j, 0, N) v[k][j] *= real(kept[k * N + k]);
        UNROLLED(i, 0, k)
          UNROLLED(j, 0, N) v[i][j] = mul_add(-conj(kept[k * N + i]), v[k][j], v[i][j]);
      }
    }
    // Otherwise the addresses of the loads stay in registers. The mask keeps the lane's range known.
    wave.lane = opaque(wave.lane) & (LANES - 1);
    eigen::store<VECTORS>(wave, outcome, args.w, w, args.v, v);
    if (wave.is_present()) args.status.report(wave.matrix(), outcome.code);
  });
}
