// The method of problems.Expm: its choices, and its steps on a matrix that one group holds.

#pragma once
#include "include/range.cuh"
#include "include/tile.cuh"

namespace exponential {

// The polynomial is one in the cube, with this many blocks of three terms for its coefficients.
constexpr int MOST_BLOCKS = IS_DOUBLE ? 6 : 4;

// The halvings after which the cube cannot overflow, from the magnitude of the largest entry.
DEVICE int first_halvings(int largest) {
  return larger(exponent_of(largest) - (EXPONENT_BIAS / 3 - 16), 0);
}

struct Scaling {
  int halvings, blocks;

  // From the magnitudes of the norms of the square and the cube.
  DEVICE Scaling(int of_square, int of_cube, bool is_whole) {
    // Each norm is below 2^e. The offsets make the divisions round up.
    const int e2 = larger(exponent_of(of_square) + 1, -4);
    const int e3 = larger(exponent_of(of_cube) + 1, -6);
    const int growth = larger((e2 + 5) / 2, (e3 + 8) / 3) - 2;
    halvings = larger(growth, 0), blocks = MOST_BLOCKS + (is_whole ? smaller(growth, 0) : 0);
  }

  DEVICE Scalar of_cube(Scalar x) const { return times_power_of_two(x, -3 * halvings); }
};

// One block's terms, from the matrix and its square before the scaling.
struct Terms {
  Real constant = 1, linear = 1, quadratic = 0.5, cubic = 1 / Real(6);

  DEVICE Terms(Scaling scaling, int block) {
    double factorial = 6;
    UNROLLED(b, 1, MOST_BLOCKS) {
      const double first = factorial * (3 * b + 1), second = first * (3 * b + 2);
      if (b == block)
        constant = 1 / factorial, linear = 1 / first, quadratic = 1 / second,
        cubic = 1 / (second * (3 * b + 3));
      factorial = second * (3 * b + 3);
    }
    linear *= power_of_two(-scaling.halvings), quadratic *= power_of_two(-2 * scaling.halvings);
  }

  DEVICE Scalar operator()(Scalar a, Scalar square, bool is_diagonal) const {
    return mul_add(linear, a, square * quadratic) + Scalar(is_diagonal ? constant : 0);
  }
};

// `space` has the places p and q, and `load` puts the matrix in a tile. Only the block of order
// `leading` counts for the scaling. Returns the failure code, and leaves the result in x.
template <class Space, class Load, class Tile>
DEVICE int scale_and_square(Space &space, int n, int leading, Load load, Tile &x) {
  Tile a, square;
  load(a);
  const int largest = space.largest(a, n);
  const bool is_valid = is_finite_magnitude(largest);
  const int of_leading = leading < n ? space.largest(a, leading) : largest;
  const int first = is_valid ? first_halvings(of_leading) : 0;
  const auto shrink = [&] { x.each([&](int i, int j) { a.at[i][j] *= power_of_two(-first); }); };
  shrink();
  space.put(space.p, a), space.multiply(space.p, space.p, square);
  space.put(space.q, square), space.multiply(space.q, space.p, x);
  space.put(space.p, x);
  const int of_square = space.norm(space.q, leading), of_cube = space.norm(space.p, leading);
  const Scaling scaling(is_valid ? of_square : 0, is_valid ? of_cube : 0, leading == n);
  x.each([&](int i, int j) { x.at[i][j] = scaling.of_cube(x.at[i][j]); });
  space.put(space.p, x);

  NO_UNROLL for (int done = 0; space.any(done < scaling.blocks); ++done) {
    if (done > 0) space.put(space.q, x);
    if (done >= scaling.blocks) continue;
    const Terms terms(scaling, scaling.blocks - 1 - done);
    if (done > 0) space.multiply(space.p, space.q, x);
    else x.each([&](int i, int j) { x.at[i][j] *= terms.cubic; });
    if constexpr (!Space::KEEPS_MATRIX) load(a), shrink();
    x.each([&](int i, int j) {
      x.at[i][j] += terms(a.at[i][j], square.at[i][j], x.row(i) == x.column(j));
    });
  }
  NO_UNROLL for (int left = first + scaling.halvings; space.any(left > 0); --left) {
    space.put(space.q, x);
    if (left > 0) space.multiply(space.q, space.q, x);
  }
  const bool has_result = is_finite_magnitude(space.largest(x, n));
  const int code = !is_valid ? NOT_FINITE : has_result ? 0 : OUTSIDE_DOMAIN;
  x.each([&](int i, int j) { x.at[i][j] = code ? not_a_number() : x.at[i][j]; });
  return code;
}

// The magnitude of this thread's largest entry in the leading block.
template <class Tile> DEVICE int largest_within(const Tile &x, int order) {
  int most = 0;
  x.each([&](int i, int j) {
    if (x.row(i) < order && x.column(j) < order) most = larger(most, magnitude(x.at[i][j]));
  });
  return most;
}

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Status status;
  Index count, n, leading;
};

}  // namespace exponential
