// How an eigenvector of two merged blocks is made of theirs: old vector i has the share
// scale * component[i] * nearness(pole[i]). Shares are cheaper to compute again than to store.

#include "include/run.cuh"

// Measured from the nearer pole, so that its distance to every pole has high relative accuracy.
struct Root {
  Real origin, offset;
};

// For a pole, the root's offset over its distance from the root. That lies in [-1, 1] however close
// they are, so its powers cannot overflow.
struct Nearness {
  Real origin, inverse_offset;

  static DEVICE Nearness to(Root root) { return {root.origin, rough_reciprocal(root.offset)}; }
  DEVICE Real operator()(Real pole) const {
    return rough_reciprocal(fma(pole - origin, inverse_offset, Real(-1)));
  }
};

struct Mixture {
  Nearness nearness;
  Real scale;  // 0 for a deflated vector, which stays as it is
};

// ROWS rows of two new vectors. With two, each element read from shared memory serves twice.
template <int ROWS> struct Blend {
  const Mixture (&mixtures)[2];
  Real sums[2][ROWS] = {};

  DEVICE bool is_needed() const { return mixtures[0].scale != 0 || mixtures[1].scale != 0; }

  // Adds the same rows of four old vectors, which lie `pitch` apart.
  DEVICE void add(Quad<Real> poles, Quad<Real> components, Real *old, int pitch) {
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Real shares[2] = {components.at[k] * mixtures[0].nearness(poles.at[k]),
                              components.at[k] * mixtures[1].nearness(poles.at[k])};
#pragma unroll
      for (int r = 0; r < ROWS; r += 4) {
        const Quad<Real> entries = quad(old + k * pitch + r);
#pragma unroll
        for (int m = 0; m < 4; ++m) {
          sums[0][r + m] = fma(entries.at[m], shares[0], sums[0][r + m]);
          sums[1][r + m] = fma(entries.at[m], shares[1], sums[1][r + m]);
        }
      }
    }
  }

  DEVICE void store(int which, Real *to) const {
    const Real scale = mixtures[which].scale, *sum = sums[which];
    if (scale == 0) return;
#pragma unroll
    for (int r = 0; r < ROWS; r += 4)
      quad(to + r) = {{sum[r] * scale, sum[r + 1] * scale, sum[r + 2] * scale, sum[r + 3] * scale}};
  }
};
