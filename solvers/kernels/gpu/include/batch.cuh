// A kernel's operands, as Launch packs them.

#pragma once
#include "include/scalar.cuh"

template <class T> struct Batch {
  T *data;  // null for an operand that is absent
  Index matrix_stride, row_stride, column_stride;

  DEVICE explicit operator bool() const { return data != nullptr; }
  DEVICE T &operator()(Index matrix, Index row = 0, Index column = 0) const {
    return data[matrix * matrix_stride + row * row_stride + column * column_stride];
  }
};

// As a choice of entries (i, j).
struct Everywhere {
  DEVICE bool operator()(int, int) const { return true; }
};

// Calls work(i) for each i below count, spread over all the threads of the launch.
template <class Work> DEVICE void each_index(Index count, Work work) {
  for (Index i = Index(blockIdx.x) * blockDim.x + threadIdx.x; i < count;
       i += Index(gridDim.x) * blockDim.x)
    work(i);
}

// Failure codes. A positive code is the first bad pivot, counted from 1.
constexpr int NOT_FINITE = -1;
constexpr int NO_CONVERGENCE = -2;
constexpr int OUTSIDE_DOMAIN = -3;

// The last two operands of a kernel that can fail.
struct Status {
  Batch<int> info, error_flag;

  // One thread calls this for each matrix, with 0 for success.
  DEVICE void report(Index matrix, int code) const {
    if (info) info(matrix) = code;
    if (code != 0 && error_flag) error_flag(0) = 1;
  }
};
