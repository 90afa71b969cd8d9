// Reductions over an aligned group of WIDTH lanes, a power of two within one wave. Every lane of
// the group gets the result, and the very same bits of it.

#include "include/scalar.cuh"

template <int WIDTH, class T> DEVICE T group_sum(T x) {
#pragma unroll
  for (int mask = WIDTH / 2; mask > 0; mask /= 2) x += shuffle_xor(x, mask);
  return x;
}

// For integers: a NaN would leave the lanes disagreeing. See magnitude() in range.cuh.
template <int WIDTH, class T> DEVICE T group_max(T x) {
#pragma unroll
  for (int mask = WIDTH / 2; mask > 0; mask /= 2) x = larger(x, shuffle_xor(x, mask));
  return x;
}
template <int WIDTH> DEVICE int group_max(int x) {
  return WIDTH == LANES ? wave_max(x) : group_max<WIDTH, int>(x);
}

// A barrier for the THREADS threads that share a matrix. If they outnumber a wave, it holds the
// whole block.
template <int THREADS> DEVICE void sync_group() {
  if constexpr (THREADS <= LANES) sync_wave();
  else sync_block();
}
