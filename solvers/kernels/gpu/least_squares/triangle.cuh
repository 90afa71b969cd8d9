// What is left of a piece once its rows are reduced: the system R x = c, in shared memory.
//
// R has n <= ORDER columns. Those of c follow them, and ORDER - n columns of zeros come before.
// Column j stands for 2^exponent[j] times what it holds. The stride is odd, so that a column spans
// all the banks.

#pragma once
#include "include/group.cuh"
#include "include/range.cuh"
#include "least_squares/piece.cuh"

namespace least_squares {

// The group's indices are opaque, or those of the rare paths would take registers throughout. The
// planner mirrors the size of the workspace.
template <int THREADS, int ORDER_> struct SharedTriangle : Group<THREADS, 0, true> {
  static constexpr int ORDER = ORDER_;
  Scalar *work, *entries;
  Real *inverse;  // of each pivot
  Real *size;     // of each row, of R or of its inverse
  Real *squares;  // of each column of R, its squared norm; of each side, its squared residual
  int *exponent;
  int n, width, stride;

  // `reserved` bytes at the start of the group's shared memory are the kernel's own.
  DEVICE SharedTriangle(const Arguments &args, int reserved = 0)
      : n(args.n), width(n + int(args.run_sides)), stride((ORDER + int(args.run_sides)) | 1) {
    work = reinterpret_cast<Scalar *>(group_memory(args) + reserved);
    entries = work + ORDER;
    inverse = reinterpret_cast<Real *>(work + n + n * stride);
    size = inverse + n, squares = size + n;
    exponent = reinterpret_cast<int *>(squares + width);
  }

  static DEVICE char *group_memory(const Arguments &args) {
    return &SharedTriangle::template workspace<char>(args.group_bytes);
  }

  // Calls work(i) for each i below count <= ORDER, spread over the group.
  template <class Work> static DEVICE void each_index(int count, Work work) {
    SharedTriangle::template each<ORDER>(count, work);
  }

  // Counts columns from the first of the zeros, which follow the n entries of `work`.
  DEVICE Scalar &padded(int i, int j) const { return work[n + i * stride + j]; }
  DEVICE Scalar &operator()(int i, int j) const { return entries[i * stride + j]; }
  DEVICE Scalar &side(int i, int k) const { return (*this)(i, n + k); }
  DEVICE Real &residual(int k) const { return squares[n + k]; }

  // A residual can lie so far below its side that its square would vanish at the side's scale. So
  // a side that was scaled down is multiplied back, by this, before what is left of it is squared.
  DEVICE Real restoring_factor(int j) const { return power_of_two(larger(exponent[j], 0)); }
  // The exponent that a residual's norm then still has.
  DEVICE int residual_exponent(int k) const { return smaller(exponent[n + k], 0); }

  DEVICE void clear() const {
    this->each(n * stride, [&](int e) { padded(0, e) = 0; });
  }

  // The squared norm of what column j has in the first n rows.
  DEVICE Real column_squares(int j) const {
    Real sum = 0;
    UNROLL_BY(4) for (int i = 0; i < n; ++i) sum += abs_squared((*this)(i, j));
    return sum;
  }

  // The exponent of the largest column norm.
  DEVICE int top_exponent() const {
    return this->max_of(n, -4 * EXPONENT_BIAS, [&](int j) {
      const int own = exponent[j] + (exponent_of(magnitude(squares[j])) >> 1);
      return squares[j] > 0 ? own : -4 * EXPONENT_BIAS;
    });
  }
};

}  // namespace least_squares
