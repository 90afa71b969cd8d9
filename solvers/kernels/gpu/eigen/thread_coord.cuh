// A thread's place in a group of THREADS that share the columns of a matrix.
//
// Each column is split across PARTS threads. They lie far apart in one wave, so that neighbouring
// lanes read the same addresses, as a broadcast.

#pragma once
#include "include/group.cuh"

namespace eigen {

template <int THREADS, int PARTS_> struct ThreadCoord : Group<THREADS> {
  using Threads = Group<THREADS>;
  static constexpr int PARTS = PARTS_, COLUMNS = THREADS / PARTS;
  static constexpr int WAVE_COLUMNS = Threads::WIDTH / PARTS;
  int wave, column, part;

  DEVICE ThreadCoord() {
    const int rank = Threads::thread_rank();
    wave = rank / Threads::WIDTH;
    column = wave * WAVE_COLUMNS + rank % WAVE_COLUMNS;
    part = rank % Threads::WIDTH / WAVE_COLUMNS;
  }

  // One of a column's threads writes for all of them.
  DEVICE bool is_leader() const { return part == 0; }

  template <class T, class Op> static DEVICE T over_parts(T x, Op op) {
    return Threads::template over_stride<WAVE_COLUMNS>(x, op);
  }
  template <class T> static DEVICE T sum_parts(T x) {
    return over_parts(x, [](T a, T b) { return a + b; });
  }
};

}  // namespace eigen
