// A thread's place among the TEAM that share some columns.
//
// PARTS threads answer for each column. They lie far apart in one wave, so that neighbouring lanes
// read the same addresses, as a broadcast.

#include "include/scalar.cuh"

constexpr int WIDTH = TEAM / PARTS;
constexpr int SPAN = TEAM < LANES ? TEAM : LANES;
constexpr int ACROSS = SPAN / PARTS;  // columns in a wave
constexpr int WAVES = TEAM / SPAN;

struct Seat {
  int wave, column, part;

  static DEVICE Seat of_this_thread() {
    const int member = threadIdx.x % TEAM, wave = member / SPAN;
    return {wave, wave * ACROSS + member % ACROSS, member % SPAN / ACROSS};
  }

  // One of a column's threads writes on behalf of all.
  DEVICE bool leads() const { return part == 0; }

  template <class T, class Combine> DEVICE T over_parts(T x, Combine combine) const {
#pragma unroll
    for (int mask = ACROSS; mask < SPAN; mask *= 2) x = combine(x, shuffle_xor(x, mask));
    return x;
  }
  template <class T> DEVICE T sum_parts(T x) const {
    return over_parts(x, [](T a, T b) { return a + b; });
  }
};
