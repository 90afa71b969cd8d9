// A group of threads that share one job, such as a matrix, and a workspace in shared memory.
//
// A group is the same WIDTH neighbouring lanes in each of its WAVES waves. It can be one thread, a
// part of a wave, a wave or a block. If it has several waves, then they are all those of its block.
// The groups that share a wave must reach every function below together.

#pragma once
#include "include/scalar.cuh"

// With IS_OPAQUE, indices are recomputed wherever they are used, and so take no registers between.
template <int THREADS, int WIDTH_ = smaller(THREADS, LANES), bool IS_OPAQUE = false> struct Group {
  static constexpr int SIZE = THREADS, WIDTH = WIDTH_, WAVES = SIZE / WIDTH;
  static_assert(LANES % WIDTH == 0 && SIZE % WIDTH == 0);
  using Lanes = Group<WIDTH>;  // the part of the group in this wave

  static DEVICE unsigned thread() { return IS_OPAQUE ? opaque(threadIdx.x) : threadIdx.x; }
  static DEVICE unsigned thread_rank() {
    if constexpr (WAVES == 1 || WIDTH == LANES) return thread() % SIZE;
    else return thread() / LANES * WIDTH + thread() % WIDTH;
  }
  // Which of its block's groups this is.
  static DEVICE unsigned index(unsigned t = thread()) {
    return (WAVES > 1 ? t % LANES : t) / WIDTH;
  }

  // The workspaces of a block's groups lie `bytes` apart.
  template <class T> static DEVICE T &workspace(int bytes = sizeof(T)) {
    return *reinterpret_cast<T *>(shared_memory<char>() + index(threadIdx.x) * bytes);
  }

  static DEVICE void sync() {
    if constexpr (WAVES == 1) sync_wave();
    else sync_block();
  }

  // Calls work(job) for this group's jobs, where a block has `groups` groups. All of them make the
  // same number of calls, so the last job may be `count` or more. It must then store nothing.
  template <class Work> static DEVICE void each_job(Index count, Index groups, Work work) {
    for (Index first = blockIdx.x * groups; first < count; first += gridDim.x * groups)
      work(first + index());
  }

  // Calls work(i) for each i below n, spread over the threads. A bound MOST on n can unroll it.
  template <int MOST = 0, class Work> static DEVICE void each(int n, Work work) {
    const int rank = thread_rank();
    if constexpr (MOST == 0) {
      NO_UNROLL for (int i = rank; i < n; i += SIZE) work(i);
    } else {
      constexpr int TIMES = MOST <= 2 * SIZE ? 2 : 1;
      UNROLL_BY(TIMES) for (int first = 0; first < MOST; first += SIZE)
        if (first + rank < n) work(first + rank);
    }
  }

  static DEVICE bool any(bool vote) {
    static_assert(WAVES == 1 || WIDTH == LANES);
    if constexpr (WAVES > 1) return any_thread(vote);
    else return wave_votes(vote) & ~0ull >> (64 - WIDTH) << thread() % LANES / WIDTH * WIDTH;
  }

  // The x of one of the group's lanes in this wave.
  template <class T> static DEVICE T broadcast(T x, int lane) { return shuffle(x, lane, WIDTH); }

  // Reductions give every thread the very same bits. These two are for a group within one wave.
  template <class T> static DEVICE T sum(T x) {
    static_assert(WAVES == 1);
    UNROLL for (int mask = WIDTH / 2; mask > 0; mask /= 2) x += shuffle_xor(x, mask);
    return x;
  }
  // A NaN would leave the lanes disagreeing, so prefer integers. See magnitude() in range.cuh.
  template <class T> static DEVICE T max(T x) {
    static_assert(WAVES == 1);
    UNROLL for (int mask = WIDTH / 2; mask > 0; mask /= 2) x = larger(x, shuffle_xor(x, mask));
    return x;
  }
  static DEVICE int max(int x) {
    static_assert(WAVES == 1);
    return WIDTH == LANES ? wave_max(x) : max<int>(x);
  }

  // These are for any group. `partials` is shared memory, with an element for each wave. The group
  // must sync() before it is used again.
  template <class T> static DEVICE T sum(T x, T *partials) {
    return over_waves(Lanes::sum(x), T(0), partials, [](T a, T b) { return a + b; });
  }
  template <class T> static DEVICE T max(T x, T *partials) {
    x = Lanes::max(x);
    return over_waves(x, x, partials, [](T a, T b) { return larger(a, b); });
  }
  template <class T, class Op> static DEVICE T over_waves(T x, T total, T *partials, Op op) {
    if constexpr (WAVES == 1) return x;
    if (threadIdx.x % WIDTH == 0) partials[threadIdx.x / LANES] = x;
    sync();
    UNROLL for (int wave = 0; wave < WAVES; ++wave) total = op(total, partials[wave]);
    return total;
  }

  // Reduces over the group's lanes in this wave that lie STRIDE apart: one column of a grid.
  template <int STRIDE, class T, class Op> static DEVICE T over_stride(T x, Op op) {
    UNROLL for (int mask = STRIDE; mask < WIDTH; mask *= 2) x = op(x, shuffle_xor(x, mask));
    return x;
  }

  // Reductions of term(i) for i below n. Each wave covers all the terms, so there is no barrier.
  template <class Term> static DEVICE auto sum_of(int n, Term term) {
    decltype(term(0)) total = 0;
    NO_UNROLL for (int i = thread() % WIDTH; i < n; i += WIDTH) total += term(i);
    return Lanes::sum(total);
  }
  template <class T, class Term> static DEVICE T max_of(int n, T least, Term term) {
    NO_UNROLL for (int i = thread() % WIDTH; i < n; i += WIDTH) least = larger(least, term(i));
    return Lanes::max(least);
  }
};
