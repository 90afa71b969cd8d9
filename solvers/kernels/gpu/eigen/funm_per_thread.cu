// A function of a Hermitian N x N matrix, for N up to 9.
//
// A thread owns a whole matrix and its eigenvectors, in registers. They are stored only if `v` is
// given. Shared memory only stages loads and stores.

#include "eigen/function.cuh"
#include "eigen/thread.cuh"
#include "include/per_thread.cuh"

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, conjugate;
  eigen::ScalarFunction f;
};

KERNEL(BLOCK_THREADS, 1) funm_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    Scalar a[N][N], v[N][N];
    Real w[N], values[N];
    wave.load(args.a, a);
    eigen::Outcome outcome = eigen::decompose<true, JACOBI>(a, args.conjugate, w, v);

    // The eigenvalues take turns at the front, so that the function's code is there only once.
    const Real largest = w[N - 1] * outcome.scale;
    UNROLLED(k, 0, N) values[k] = w[k] * outcome.scale;
    ROLLED(turn, 0, N) {
      const Real value = args.f(values[0], largest);
      if (outcome.code == 0 && !is_finite(value)) outcome = {OUTSIDE_DOMAIN, not_a_number<Real>()};
      UNROLLED(k, 0, N) values[k] = k + 1 < N ? values[k + 1] : value;
    }

    Scalar *x = wave.template own_slot<N * N>();
    UNROLLED(i, 0, N) {
      Scalar weighted[N];
      UNROLLED(k, 0, N) weighted[k] = v[i][k] * values[k];
      UNROLL for (int j = 0; j <= i; ++j) {
        Scalar sum = 0;
        UNROLLED(k, 0, N) sum = mul_add(weighted[k], conj(v[j][k]), sum);
        sum = outcome.code ? not_a_number() : i == j ? Scalar(real(sum)) : sum;
        x[j * N + i] = conj(sum), x[i * N + j] = sum;
      }
    }
    wave.template store_slots<N, N>(args.x);
    if (args.v) eigen::store<true>(wave, outcome, args.w, w, args.v, v);
    if (wave.is_present()) args.status.report(wave.matrix(), outcome.code);
  });
}
