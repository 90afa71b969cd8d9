// The SVD of a ROWS x COLUMNS matrix of up to about 80 elements, and what is made of it.
//
// A thread owns a whole matrix, in registers, and iterates for as long as that matrix needs. It
// works on T, the taller of the matrix and its transpose. `left` and `right` are those of T, and
// are stored transposed where that gives the caller's shape. Shared memory stages loads and stores,
// and keeps one more matrix for each thread: first T, then T V, then V.

#include "eigen/thread.cuh"
#include "include/per_thread.cuh"
#include "singular/results.cuh"
#include "singular/thread.cuh"

using namespace singular;
using Wave = WaveMatrices<SLOT_SIZE, IS_PACKED>;

constexpr bool IS_WIDE = ROWS < COLUMNS, VECTORS = KIND != VALUES;
constexpr int M = larger(ROWS, COLUMNS), N = smaller(ROWS, COLUMNS);

DEVICE Scalar &kept(const Wave &wave, int i, int j) {
  return wave.slots[(SLOT_SIZE - M * N + i * N + j) * LANES + wave.lane];
}

// Stores entry(i, j) for a HEIGHT x WIDTH result.
template <int HEIGHT, int WIDTH, bool IS_TRANSPOSED, class Entry>
DEVICE void store(const Wave &wave, const Batch<Scalar> &to, int code, Entry entry) {
  if (!to) return;
  Scalar *slot = wave.own_slot<HEIGHT * WIDTH>();
  UNROLLED(i, 0, HEIGHT) UNROLLED(j, 0, WIDTH)
    slot[IS_TRANSPOSED ? j * HEIGHT + i : i * WIDTH + j] = code ? not_a_number() : entry(i, j);
  wave.store_slots<IS_TRANSPOSED ? WIDTH : HEIGHT, IS_TRANSPOSED ? HEIGHT : WIDTH>(to);
}

// Brings the largest entry near 1, and returns its magnitude. A matrix that is not finite becomes
// zero, on which nothing iterates.
DEVICE int load(const Wave &wave, const Arguments &args, Scalar (&t)[M][N]) {
  Scalar a[ROWS][COLUMNS];
  wave.load(args.a, a);
  int largest = 0;
  UNROLLED(i, 0, M) UNROLLED(j, 0, N) {
    Scalar x = IS_WIDE ? a[j][i] : a[i][j];
    if (M == N && i <= j && args.hermitian) x = i == j ? Scalar(real(x)) : conj(a[j][i]);
    t[i][j] = conj_if(args.conjugate, x), largest = larger(largest, magnitude(x));
  }
  const Real scale = power_of_two(-exponent_of(largest));
  UNROLLED(i, 0, M) UNROLLED(j, 0, N)
    t[i][j] = is_finite_magnitude(largest) ? t[i][j] * scale : Scalar(0);
  return largest;
}

// Makes the values non-negative and descending. Returns whether that permutation is odd.
DEVICE bool sort(Real (&s)[N], Scalar (&v)[N][N]) {
  bool is_odd = false;
  UNROLLED(j, 0, N) {
    s[j] = -fabs(s[j]);
    UNROLLED(i, 0, N) is_odd ^= i < j && s[j] < s[i];
  }
  eigen::sort(s, v);
  UNROLLED(j, 0, N) s[j] = -s[j];
  return is_odd;
}

// Takes T from `kept`, and leaves V there. Returns whether a real U reflects.
DEVICE bool find_left(const Wave &wave, const Scalar (&v)[N][N], Scalar (&u)[M][LEFT_COLUMNS]) {
  ROLLED(i, 0, M) {
    Scalar row[N] = {};
    UNROLLED(k, 0, N) UNROLLED(j, 0, N) row[j] = mul_add(kept(wave, i, k), v[k][j], row[j]);
    UNROLLED(j, 0, N) kept(wave, i, j) = row[j];
  }
  Scalar w[M][N], tau[N];
  UNROLLED(i, 0, M) UNROLLED(j, 0, N) {
    w[i][j] = kept(wave, opaque(0) + i, j);
    if (KIND != FACTORS && i < N) kept(wave, i, j) = v[i][j];
  }
  unsigned negatives = 0;
  bool reflects = false;
  UNROLLED(k, 0, N) {
    const Reflector h = clear_column(w, k);
    tau[k] = h.tau, negatives |= unsigned(h.beta < 0) << k;
    reflects ^= (h.tau != Scalar(0)) != (h.beta < 0);
  }
  householder::form_q(w, tau, u);
  UNROLLED(i, 0, M) UNROLLED(k, 0, N) u[i][k] = negatives >> k & 1 ? -u[i][k] : u[i][k];
  return reflects;
}

// u becomes u diag(weights) V^H.
DEVICE void recompose(const Wave &wave, const Real (&weights)[N], Scalar (&u)[M][LEFT_COLUMNS]) {
  UNROLLED(i, 0, M) {
    // The barrier makes the compiler read a large V again, and not hold it in registers.
    if (sizeof(Scalar) * (M + N) * N > 512) sync_wave();
    Scalar row[N] = {};
    UNROLLED(k, 0, N)
      UNROLLED(j, 0, N) row[j] = mul_add(u[i][k] * weights[k], conj(kept(wave, j, k)), row[j]);
    UNROLLED(j, 0, N) u[i][j] = row[j];
  }
}

// V S V^H. Unrolled, a large one would hold V and V S in registers.
DEVICE void store_symmetric_factor(const Wave &wave, const Arguments &args, const Real (&s)[N],
                                   int exponent, int code) {
  constexpr int TIMES = N <= 4 ? N : 1;
  Scalar *slot = wave.own_slot<N * N>();
  UNROLL_BY(TIMES) for (int i = 0; i < N; ++i) {
    Scalar row[N];
    UNROLLED(k, 0, N) row[k] = kept(wave, i, k) * s[k];
    UNROLL_BY(TIMES) for (int j = 0; j <= i; ++j) {
      Scalar sum = 0;
      UNROLLED(k, 0, N) sum = mul_add(row[k], conj(kept(wave, j, k)), sum);
      sum = code ? not_a_number() : (i == j ? Scalar(real(sum)) : sum) * power_of_two(exponent);
      slot[j * N + i] = conj(sum), slot[i * N + j] = sum;
    }
  }
  if (args.right) wave.store_slots<N, N>(args.right);
}

DEVICE void solve(const Wave &wave, const Arguments &args) {
  Scalar t[M][N], v[N][N];
  Real s[N], values[N][1];
  const int largest = load(wave, args, t), exponent = exponent_of(largest);
  UNROLLED(i, 0, M) UNROLLED(j, 0, N) if (VECTORS) kept(wave, i, j) = t[i][j];
  auto [converged, reflects] = golub_kahan<VECTORS>(t, s, v);
  reflects ^= sort(s, v);
  const int code = iteration_code(largest, converged);
  if (wave.is_present()) args.status.report(wave.matrix(), code);
  UNROLLED(k, 0, N) values[k][0] = code ? not_a_number<Real>() : s[k] * power_of_two(exponent);
  if (KIND <= FACTORS) wave.store(args.s, values);
  if (!VECTORS) return;

  if (KIND == FACTORS)
    store<N, N, IS_WIDE>(wave, args.right, code, [&](int i, int j) { return conj(v[j][i]); });

  Scalar u[M][LEFT_COLUMNS];
  reflects ^= find_left(wave, v, u);
  Real weights[N];
  int rank = 0;
  UNROLLED(k, 0, N) {
    weights[k] = KIND == INVERSE ? inverse_above(s[k], s[0] * Real(args.rcond)) : 1;
    rank += weights[k] != 0;
  }
  if (KIND == ROTATION && reflects) weights[N - 1] = -1;
  if (KIND == INVERSE && wave.is_present()) args.rank(wave.matrix()) = code ? -1 : rank;
  if (KIND != FACTORS) recompose(wave, weights, u);
  const Real scale = KIND == INVERSE ? power_of_two(-exponent) : 1;
  const auto entry = [&](int i, int j) { return u[i][j] * scale; };
  store<M, LEFT_COLUMNS, IS_WIDE != (KIND == INVERSE)>(wave, args.left, code, entry);
  if (KIND == POLAR) store_symmetric_factor(wave, args, s, exponent, code);
}

KERNEL(BLOCK_THREADS, 1) svd_per_thread(const Arguments args) {
  Wave::each(args.count, [&](const Wave &wave) { INLINED solve(wave, args); });
}
