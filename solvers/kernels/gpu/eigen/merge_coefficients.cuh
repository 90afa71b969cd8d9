// How an eigenvector of two merged blocks is made of theirs. Old vector i has the coefficient
// scale * component[i] * inverse_distance(pole[i]), which is cheaper to recompute than to store.

#pragma once
#include "include/packet.cuh"

namespace eigen {

// A root is measured from the nearer pole, so its distance to every pole is relatively accurate.
struct Root {
  Real origin, offset;
};

// For a pole, the root's offset over its distance from the root. That lies in [-1, 1] however close
// they are, so its powers cannot overflow.
struct InverseDistance {
  Real origin, inverse_offset;

  static DEVICE InverseDistance to(Root x) { return {x.origin, rough_reciprocal(x.offset)}; }
  DEVICE Real operator()(Real pole) const {
    return rough_reciprocal(fma(pole - origin, inverse_offset, Real(-1)));
  }
};

struct MergeCoefficients {
  InverseDistance inverse_distance;
  Real scale;  // 0 for a deflated vector, which stays as it is
};

// ROWS rows of two new vectors. With two, each element read from shared memory serves twice.
template <int ROWS> struct MergedRows {
  const MergeCoefficients (&of)[2];
  Real sums[2][ROWS] = {};

  DEVICE bool is_needed() const { return of[0].scale != 0 || of[1].scale != 0; }

  // Adds the same rows of four old vectors, which lie `pitch` apart.
  DEVICE void add(Quad<Real> poles, Quad<Real> components, Real *old, int pitch) {
    UNROLLED(k, 0, 4) {
      const Real shares[2] = {components.at[k] * of[0].inverse_distance(poles.at[k]),
                              components.at[k] * of[1].inverse_distance(poles.at[k])};
      UNROLL for (int r = 0; r < ROWS; r += 4) {
        const Quad<Real> entries = quad(old + k * pitch + r);
        UNROLLED(m, 0, 4) {
          sums[0][r + m] = fma(entries.at[m], shares[0], sums[0][r + m]);
          sums[1][r + m] = fma(entries.at[m], shares[1], sums[1][r + m]);
        }
      }
    }
  }

  DEVICE void store(int which, Real *to) const {
    const Real scale = of[which].scale, *sum = sums[which];
    if (scale == 0) return;
    UNROLL for (int r = 0; r < ROWS; r += 4)
      quad(to + r) = {{sum[r] * scale, sum[r + 1] * scale, sum[r + 2] * scale, sum[r + 3] * scale}};
  }
};

}  // namespace eigen
