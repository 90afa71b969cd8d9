// The exponential of an N x N matrix, for N up to 6.
//
// A thread owns a whole matrix and its powers, in registers. Shared memory only stages loads and
// stores.

#include "exponential/method.cuh"
#include "include/per_thread.cuh"

using namespace exponential;
using Tile = ThreadTile<1, 1, N, N>;

struct InRegisters {
  static constexpr bool KEEPS_MATRIX = true;
  Tile p, q;

  static DEVICE bool any(bool vote) { return vote; }
  static DEVICE void put(Tile &to, const Tile &x) {
    x.each([&](int i, int j) { to.at[i][j] = x.at[i][j]; });
  }
  static DEVICE void multiply(const Tile &left, const Tile &right, Tile &x) {
    x.each([&](int i, int j) {
      x.at[i][j] = left.at[i][0] * right.at[0][j];
      UNROLLED(k, 1, N) x.at[i][j] = mul_add(left.at[i][k], right.at[k][j], x.at[i][j]);
    });
  }
  static DEVICE int largest(const Tile &x, int order) { return largest_within(x, order); }
  static DEVICE int norm(const Tile &x, int order) {
    int most = 0;
    UNROLLED(j, 0, N) {
      Real sum = 0;
      UNROLLED(i, 0, N) sum += i < order && j < order ? abs1(x.at[i][j]) : 0;
      most = larger(most, magnitude(sum));
    }
    return most;
  }
};

KERNEL(BLOCK_THREADS, 1) expm_per_thread(const Arguments args) {
  WaveMatrices<SLOT_SIZE, IS_PACKED>::each(args.count, [&](auto wave) {
    InRegisters space;
    Tile x;
    const auto load = [&](Tile &a) { wave.load(args.a, a.at); };
    const int code = scale_and_square(space, N, LEADING, load, x);
    wave.store(args.x, x.at);
    if (wave.is_present()) args.status.report(wave.matrix(), code);
  });
}
