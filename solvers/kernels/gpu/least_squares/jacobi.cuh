// One-sided Jacobi on the rows of [R | c]. It leaves S V^H and U^H c, so neither U nor V is formed.
//
// Pairs follow the odd-even ordering: neighbours are rotated and change places, so that all meet in
// n rounds. A team of lanes keeps one odd row in registers, and the even rows on either side visit
// it in turn from shared memory.

#include "least_squares/fold.cuh"
#include "least_squares/triangle.cuh"

DEVICE constexpr int power_of_two_above(int x) { return x > 1 ? 2 * power_of_two_above((x + 1) / 2) : 1; }

constexpr int TEAM = GROUP / power_of_two_above(ORDER / 2);
constexpr int TEAM_SHARE = (ORDER + TEAM - 1) / TEAM;
constexpr int MOST_SWEEPS = 60;
static_assert(TEAM >= 1 && TEAM <= LANES);

struct Rotation {
  Real cosine;
  Scalar sine;
  bool is_large;  // enough to disturb the other pairs beyond rounding

  // x and y also change places.
  DEVICE void apply(Scalar &x, Scalar &y) const {
    const Scalar old = x;
    x = mul_add(sine, old, cosine * y);
    y = mul_add(-conj(sine), y, cosine * old);
  }
};

// The smaller rotation that makes x and y orthogonal, from |x|^2, |y|^2 and x^H y. A row no longer
// than `negligible` is left alone: rounding can keep it from ever becoming orthogonal.
DEVICE Rotation rotation_for(Real xx, Real yy, Scalar xy, Real negligible, Real n) {
  const bool matters = smaller(xx, yy) > negligible;
  const Real unit = power_of_two(-exponent_of(magnitude(larger(xx, yy))));
  xx *= unit, yy *= unit, xy *= unit;
  const Real overlap = abs_squared(xy), product = xx * yy, gap = (yy - xx) / 2;
  const bool is_needed = matters && overlap > fma(EPSILON * EPSILON * n, product, SMALLEST_NORMAL);

  const Real radius = fma(gap, gap, is_needed ? overlap : 1);
  const Real run = fma(radius, rough_rsqrt(radius), fabs(gap));
  const Real squares = fma(run, run, overlap);
  Real inverse = rough_rsqrt(squares);
  if constexpr (!IS_DOUBLE) inverse = fma(fma(-squares * inverse, inverse, Real(1)), inverse / 2, inverse);
  const Scalar sine = xy * copysign(inverse, gap);
  const bool is_large = n * overlap > EPSILON * product || n * abs_squared(sine) > EPSILON;
  return is_needed ? Rotation{run * inverse, sine, is_large} : Rotation{1, 0, false};
}

// Returns whether it converged. A group that is not `active` is left as it is.
DEVICE bool orthogonalise_rows(const Triangle &t, int sides, Real negligible, bool active) {
  const int member = group_thread() % TEAM, home = group_thread() / TEAM * 2 + 1;
  const auto is_inside = [&](int e) { return (e + 1) * TEAM <= ORDER || member + e * TEAM < ORDER; };
  const auto load = [&](Scalar (&row)[TEAM_SHARE], int i) {
#pragma unroll
    for (int e = 0; e < TEAM_SHARE; ++e)
      if (is_inside(e)) row[e] = t.padded(i, member + e * TEAM);
  };
  const auto store = [&](const Scalar (&row)[TEAM_SHARE], int i) {
#pragma unroll
    for (int e = 0; e < TEAM_SHARE; ++e)
      if (is_inside(e)) t.padded(i, member + e * TEAM) = row[e];
  };

  Scalar kept[TEAM_SHARE] = {}, visitor[TEAM_SHARE] = {};
  if (home < t.n) load(kept, home);
#pragma unroll 1
  for (int sweep = 0; sweep < MOST_SWEEPS && any_lane(active); ++sweep) {
    bool is_disturbed = false;
#pragma unroll 1
    for (int round = 0; round < t.n; ++round) {
      const int away = round % 2 ? home + 1 : home - 1;
      const bool is_paired = active && larger(home, away) < t.n;
      if (is_paired) load(visitor, away);
      const Rotation g = rotation_for(
          group_sum<TEAM>(sum_of_squares(kept)), group_sum<TEAM>(sum_of_squares(visitor)),
          group_sum<TEAM>(dot(kept, visitor)), negligible, t.n);
      if (is_paired) {
        is_disturbed |= g.is_large;
#pragma unroll
        for (int e = 0; e < TEAM_SHARE; ++e) g.apply(kept[e], visitor[e]);
        store(visitor, away);
#pragma unroll 1
        for (int k = member; k < sides; k += TEAM) g.apply(t.side(home, k), t.side(away, k));
      }
      sync();
    }
    active = any_in_group(is_disturbed);
  }
  if (home < t.n) store(kept, home);
  sync();
  return !active;
}
