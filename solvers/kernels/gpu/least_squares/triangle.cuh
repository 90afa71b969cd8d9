// What is left of a piece once its rows are folded: the system R x = c, in shared memory.
//
// Column j stands for 2^exponent[j] times what it holds. R has n <= ORDER columns and is padded with
// zeros to ORDER; the columns of c follow. The stride is odd, so a column spans all the banks.

#include "include/range.cuh"
#include "least_squares/piece.cuh"

constexpr int WIDTH = ORDER + SIDES;

// The planner mirrors the size of this.
struct Triangle {
  Scalar *entries, *work;
  Real *squares;  // of each column of R: its squared norm
  Real *inverse;  // of each pivot
  Real *size;     // of each row, of R or of its inverse
  Real *rest;     // of each side: its squared residual
  int *exponent;
  int n, stride;

  // `reserved` bytes at the start of the group's shared memory are the kernel's own.
  DEVICE Triangle(const Arguments &args, int reserved = 0) {
    n = args.n;
    stride = ORDER + int(smaller<Index>(SIDES, args.nrhs)) | 1;
    work = reinterpret_cast<Scalar *>(group_memory(args) + reserved);
    entries = work + ORDER;
    squares = reinterpret_cast<Real *>(entries + n * stride);
    inverse = squares + ORDER, size = inverse + ORDER, rest = size + ORDER;
    exponent = reinterpret_cast<int *>(rest + SIDES);
  }

  static DEVICE char *group_memory(const Arguments &args) {
    return shared_memory<char>() + threadIdx.x / GROUP * int(args.group_bytes);
  }

  DEVICE Scalar &operator()(int i, int j) const { return entries[i * stride + j]; }
  DEVICE Scalar &side(int i, int k) const { return (*this)(i, ORDER + k); }

  DEVICE void clear() const {
    for (int e = group_thread(); e < n * stride; e += GROUP) entries[e] = 0;
  }

  // The exponent of the largest column norm.
  DEVICE int top_exponent() const {
    return max_of(n, -4 * EXPONENT_BIAS, [&](int j) {
      const int own = exponent[j] + (exponent_of(magnitude(squares[j])) >> 1);
      return squares[j] > 0 ? own : -4 * EXPONENT_BIAS;
    });
  }
};

// x * 2^e, for any e.
template <class T> DEVICE T shifted(T x, int e) {
  constexpr int MOST = 2 * (EXPONENT_BIAS - 1);
  return times_power_of_two(x, larger(-MOST, smaller(e, MOST)));
}
