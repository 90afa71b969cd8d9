// Columns so small that their products would underflow, by the rule in passes.py. Such a column is
// lifted by a power of two before the work, and the result is put right afterwards.

#include "include/range.cuh"

constexpr Real FAINT = SMALLEST_NORMAL / EPSILON, LIFT = 1 / (EPSILON * EPSILON);
constexpr int FAINT_EXPONENT = IS_DOUBLE ? -970 : -103, LIFT_EXPONENT = IS_DOUBLE ? 104 : 46;

DEVICE bool is_faint(Real x) { return fabs(x) < FAINT; }
DEVICE bool is_faint(Complex x) { return is_faint(x.re) && is_faint(x.im); }

// An entry of the solution, given whether its column of a was lifted and whether that of b was.
DEVICE Scalar restored(Scalar x, bool in_a, bool in_b) {
  return x * (in_a == in_b ? Real(1) : in_a ? LIFT : 1 / LIFT);
}

// A set of lifted columns, one bit each.
using Lifted = unsigned;

// Lifts the faint ones among the first COUNT columns in a thread's registers. One entry of each is
// nearly always enough to show that there are none.
template <int COUNT, int M, int N> DEVICE Lifted lift_columns(Scalar (&a)[M][N]) {
  static_assert(COUNT <= N && COUNT <= 32);
  bool is_suspect = false;
#pragma unroll
  for (int j = 0; j < COUNT; ++j) is_suspect |= is_faint(a[j % M][j]);
  if (__builtin_expect(!is_suspect, true)) return 0;
  Lifted lifted = 0;
#pragma unroll
  for (int j = 0; j < COUNT; ++j) {
    bool faint = true;
#pragma unroll
    for (int i = 0; i < M; ++i) faint &= is_faint(a[i][j]);
#pragma unroll
    for (int i = 0; i < M; ++i) a[i][j] *= faint ? LIFT : Real(1);
    lifted |= faint << j;
  }
  return lifted;
}
