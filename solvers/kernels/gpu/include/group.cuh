// A group of threads that share one job, such as a matrix, and a workspace in shared memory.
//
// A group is one thread, some neighbouring lanes, a wave or a block. With SLICE, it is that many
// lanes in each of its block's waves. The groups that share a wave must reach every function below
// together.

#pragma once
#include "include/batch.cuh"

// With IS_OPAQUE, indices are recomputed wherever they are used, and so take no registers between.
template <int THREADS, int SLICE = 0, bool IS_OPAQUE = false> struct Group {
  static constexpr int SIZE = THREADS, WIDTH = SLICE ? SLICE : smaller(SIZE, LANES);
  static constexpr int WAVES = SIZE / WIDTH;
  static constexpr bool SPANS_BLOCK = SLICE || WAVES > 1;
  static_assert(LANES % WIDTH == 0 && SIZE % WIDTH == 0);
  using Lanes = Group<WIDTH>;  // the part of the group in this wave

  static DEVICE unsigned thread() { return IS_OPAQUE ? opaque(threadIdx.x) : threadIdx.x; }
  static DEVICE unsigned thread_rank() {
    if constexpr (WAVES == 1 || WIDTH == LANES) return thread() % SIZE;
    else return thread() / LANES * WIDTH + thread() % WIDTH;
  }
  // Which of its block's groups this is.
  static DEVICE unsigned index(unsigned t = thread()) {
    return (SPANS_BLOCK ? t % LANES : t) / WIDTH;
  }

  // The workspaces of a block's groups lie `bytes` apart.
  template <class T>
  static DEVICE T &workspace(int bytes = sizeof(T), unsigned group = index(threadIdx.x)) {
    return *reinterpret_cast<T *>(shared_memory<char>() + group * bytes);
  }

  static DEVICE void sync() { WAVES == 1 ? sync_wave() : sync_block(); }

  // Calls work(job) for this group's jobs, where a block has `groups` groups. All of them make the
  // same number of calls, so the last job may not be present. It must then store nothing.
  template <class Work> static DEVICE void each_job(Index count, Index groups, Work work) {
    for (Index first = blockIdx.x * groups; first < count; first += gridDim.x * groups)
      INLINED work(first + index());
  }
  static DEVICE bool has_job(Index job, Index count) {
    return (SPANS_BLOCK && WIDTH == LANES) || job < count;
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
    else return wave_votes(vote) >> (LANE_ID - thread() % WIDTH) << (64 - WIDTH) != 0;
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
    return over_waves(Lanes::sum(x), T(0), partials, plus<T>);
  }
  template <class T> static DEVICE T max(T x, T *partials) {
    x = Lanes::max(x);
    return over_waves(x, x, partials, larger<T>);
  }
  template <class T, class Op> static DEVICE T over_waves(T x, T total, T *partials, Op op) {
    if constexpr (WAVES == 1) return x;
    if (threadIdx.x % WIDTH == 0) partials[WAVE_ID] = x;
    sync();
    UNROLLED(wave, 0, WAVES) total = op(total, partials[wave]);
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

// Sums each of COUNT values over the lanes that differ in the bits from MASK up to below END. Each
// exchange halves what a lane keeps, so it ends with one total, in values[0]. Returns which.
template <int COUNT, int MASK, int END>
DEVICE int reduce_scatter(Scalar *values, unsigned lane = threadIdx.x) {
  if constexpr (MASK == END) {
    return 0;
  } else {
    constexpr int HALF = COUNT / 2, KEPT = COUNT - HALF;
    const bool is_upper = lane & MASK;
    UNROLLED(i, 0, KEPT) {
      const Scalar low = values[i], high = values[i + HALF];
      values[i] = (is_upper ? high : low) + shuffle_xor(is_upper ? low : high, MASK);
    }
    return is_upper * HALF + reduce_scatter<KEPT, 2 * MASK, END>(values, lane);
  }
}
