// Householder reduction of a Hermitian matrix of order up to 1024 towards a real tridiagonal one,
// until only a corner is left that eigh_reduce_corner can hold in registers.
//
// A block owns a matrix, which stays in global memory, and a wave one tile at a time. Step s, from
// n - 1 down, clears row s with a reflector v of length s. The leading block then needs an update
// by v w^H + w v^H. As in LAPACK's xLATRD, several such pairs wait in shared memory, so that most
// steps only read the matrix.

#include "eigen/blocked/tiles.cuh"
#include "include/group.cuh"
#include "include/reflector.cuh"

using namespace eigen;

constexpr int MOST_WAVES = MOST_THREADS / 32;

struct Arguments {
  Batch<Scalar> tiles;
  Batch<Scalar> terms;       // absent if they fit in shared memory
  Batch<Scalar> reflectors;  // row s has step s's, in whole packets; row 0 has each tau
  Batch<Real> tridiagonal;   // the diagonal, and the subdiagonal
  Index count, n, most_pending, corner;
};

struct alignas(16) Exchange {
  Real sums[2][MOST_WAVES];
  Scalar overlaps[32], alpha;
};
static_assert(sizeof(Exchange) <= EXCHANGE_BYTES);

struct Reduction {
  const Arguments &args;
  Index matrix;
  int pitch;
  TiledMatrix tiles;
  Exchange &exchange;
  Scalar *vectors, *terms;  // v and w of each pending step in turn, and the terms of A v
  int pending = 0;          // vectors

  DEVICE Scalar *vector(int i) const { return vectors + i * pitch; }

  template <class Visit> static DEVICE void each_below(int end, Visit visit) {
    NO_UNROLL BLOCK_STRIDE(int, j, 0, end) visit(j);
  }

  // It is also a barrier. Successive calls alternate `turn`.
  DEVICE Real sum(Real x, int turn) const {
    x = Group<LANES>::sum(x);
    if (LANE_ID == 0) exchange.sums[turn][WAVE_ID] = x;
    sync_block();
    Real total = 0;
    UNROLL for (int i = 0; i < MOST_WAVES; i += 4) {
      const Quad<Real> sums = quad(exchange.sums[turn] + i);
      total += (sums.at[0] + sums.at[1]) + (sums.at[2] + sums.at[3]);
    }
    return total;
  }

  // Brings row s up to date, and makes its reflector the next vector.
  DEVICE Reflector form_reflector(int s) const {
    Scalar *v = vector(pending);
    Real squares = 0;
    each_below(s + 1, [&](int j) {
      Scalar x = conj(tiles.at(s, j));
      UNROLL_BY(4) for (int i = 0; i < pending; ++i)
        x = mul_add(-vector(i)[j], conj(vector(i ^ 1)[s]), x);
      if (j == s) args.tridiagonal(matrix, 0, s) = real(x);
      else if (j == s - 1) exchange.alpha = x;
      else v[j] = x, squares += abs_squared(x);
    });
    squares = sum(squares, 0);
    const Reflector h = reflector_or_identity(exchange.alpha, squares);
    each_below(pitch, [&](int j) { v[j] = j < s - 1 ? v[j] * h.scale : Scalar(j == s - 1); });
    sync_block();
    return h;
  }

  DEVICE void record(int s, Reflector h) const {
    if (threadIdx.x == 0) args.tridiagonal(matrix, 1, s - 1) = h.beta;
    if (!args.reflectors) return;
    if (threadIdx.x == 0) args.reflectors(matrix, 0, s - 1) = h.tau;
    Scalar *to = &args.reflectors(matrix, s);
    each_below((s + PACKET - 1) / PACKET, [&](int i) {
      packet(to + i * PACKET) = packet(vector(pending) + i * PACKET);
    });
  }

  // The stale matrix times v, and each pending vector's overlap with v.
  DEVICE void multiply(int s) const {
    Scalar *v = vector(pending);
    tiles.each(s, s % 2, [&](StoredTile tile) { tile.multiply(v, terms, pitch); });
    const int waves = blockDim.x / LANES;
    NO_UNROLL for (int i = waves - 1 - WAVE_ID; i < pending; i += waves) {
      Scalar overlap = 0;
      NO_UNROLL for (int j = LANE_ID * PACKET; j < s; j += LANES * PACKET) {
        const Packet x = packet(vector(i) + j), y = packet(v + j);
        UNROLLED(m, 0, PACKET) overlap = mul_add(conj(x.at[m]), y.at[m], overlap);
      }
      overlap = Group<LANES>::sum(overlap);
      if (LANE_ID == 0) exchange.overlaps[i] = overlap;
    }
    sync_block();
  }

  // w is tau A v, less half its projection on the reflector.
  DEVICE void form_w(int s, Scalar tau) const {
    Scalar *v = vector(pending), *w = vector(pending + 1);
    Real overlap = 0;
    each_below(s, [&](int j) {
      Scalar y = 0;
      UNROLL_BY(4) for (int b = 0; b < tiles_across(s); ++b) y += terms[b * pitch + j];
      UNROLL_BY(4) for (int i = 0; i < pending; ++i)
        y = mul_add(-vector(i)[j], exchange.overlaps[i ^ 1], y);
      w[j] = y = tau * y;
      overlap += real(conj(tau * v[j]) * y);
    });
    const Real half = sum(overlap, 1) / 2;
    each_below(pitch, [&](int j) { w[j] = j < s ? mul_add(-half, v[j], w[j]) : Scalar(0); });
    sync_block();
  }

  DEVICE void run() {
    if (threadIdx.x < 2 * MOST_WAVES) exchange.sums[threadIdx.x % 2][threadIdx.x / 2] = 0;
    sync_block();
    NO_UNROLL for (int s = args.n - 1; s >= args.corner; --s) {
      const Reflector h = form_reflector(s);
      record(s, h);
      multiply(s);
      form_w(s, h.tau);
      if ((pending += 2) < args.most_pending && s > args.corner) continue;
      tiles.each(s, s % 2 == 0, [&](StoredTile tile) { tile.subtract(vectors, pending, pitch); });
      sync_block();
      pending = 0;
    }
  }
};

KERNEL(MOST_THREADS, 1) eigh_reduce(const Arguments args) {
  const int pitch = tiles_across(args.n) * TILE;
  Scalar *vectors = shared_memory<Scalar>() + EXCHANGE_BYTES / sizeof(Scalar);
  GRID_STRIDE(matrix, args.count) {
    Scalar *terms = args.terms ? &args.terms(matrix) : vectors + args.most_pending * pitch;
    const TiledMatrix tiles = {&args.tiles(matrix)};
    Reduction{args, matrix, pitch, tiles, *shared_memory<Exchange>(), vectors, terms}.run();
  }
}
