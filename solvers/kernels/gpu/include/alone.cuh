// One thread with a job of its own, for code that is written for a Group. Unlike a Group<1>, it
// need not keep in step with the rest of its wave.

#pragma once
#include "include/batch.cuh"

struct Alone {
  static DEVICE void sync() {}
  static DEVICE bool any(bool vote) { return vote; }
  template <class Work> static DEVICE void each(int n, Work work) {
    INDEPENDENT for (int i = 0; i < n; ++i) work(i);
  }
};

// A row-major matrix in a workspace.
struct Square {
  Scalar *data;
  int pitch;

  DEVICE Scalar &operator()(int i, int j) const { return data[i * pitch + j]; }
};
