// One-sided Jacobi on the rows of [R | c]. It leaves S V^H and U^H c, so neither U nor V is formed.
//
// Pairs follow the odd-even ordering: neighbours are rotated and change places, so that all meet in
// n rounds. A team of lanes keeps one odd row in registers, and the even rows on either side visit
// it in turn from shared memory.

#include "least_squares/fold.cuh"
#include "least_squares/triangle.cuh"

DEVICE constexpr int rounded_up(int x) { return x > 1 ? 2 * rounded_up((x + 1) / 2) : 1; }

constexpr int TEAM = GROUP / rounded_up(ORDER / 2), TEAM_SHARE = (ORDER + TEAM - 1) / TEAM;
constexpr int MOST_SWEEPS = 60;
static_assert(TEAM >= 1 && TEAM <= LANES);

struct Rotation {
  Real cosine;
  Scalar sine;
  Real transfer;  // of squared norm, from x to y
  bool is_large;  // enough to disturb the other pairs beyond rounding

  // x and y also change places.
  DEVICE void apply(Scalar &x, Scalar &y) const {
    const Scalar old = x;
    x = mul_add(sine, old, cosine * y);
    y = mul_add(-conj(sine), y, cosine * old);
  }
};

// Squared norms below which rows need not become orthogonal.
struct Negligible {
  Real one;   // either row: it is lost in rounding, which may never let it become orthogonal
  Real both;  // the two together: they will be dropped whatever they turn into
};

// The smaller rotation that makes x and y orthogonal, from |x|^2, |y|^2 and x^H y.
DEVICE Rotation rotation_for(Real xx, Real yy, Scalar xy, Negligible negligible, Real n) {
  const bool matters = smaller(xx, yy) > negligible.one && larger(xx, yy) > negligible.both;
  const int exponent = exponent_of(magnitude(larger(xx, yy)));
  xx *= power_of_two(-exponent), yy *= power_of_two(-exponent), xy *= power_of_two(-exponent);
  const Real overlap = abs_squared(xy), product = xx * yy, gap = (yy - xx) / 2;
  const bool is_needed = matters && overlap > fma(EPSILON * EPSILON * n, product, SMALLEST_NORMAL);

  // The tangent is |xy| / run.
  const Real radius = fma(gap, gap, overlap), run = fma(radius, rough_rsqrt(radius), fabs(gap));
  const Real inverse = inverse_root(fma(run, run, overlap));
  const Scalar sine = xy * copysign(inverse, gap);
  const Real transfer = copysign(overlap * rough_reciprocal(run), gap) * power_of_two(exponent);
  const bool is_large = n * overlap > EPSILON * product || n * abs_squared(sine) > EPSILON;
  return is_needed ? Rotation{run * inverse, sine, transfer, is_large} : Rotation{1, 0, 0, false};
}

// A team's share of one row of R, and the squared norm of the whole row.
struct Row {
  Scalar entries[TEAM_SHARE] = {};
  Real squares = 0;

  static DEVICE bool is_inside(int member, int e) {
    return (e + 1) * TEAM <= ORDER || member + e * TEAM < ORDER;
  }
  DEVICE void load(const Triangle &t, int i, int member) {
#pragma unroll
    for (int e = 0; e < TEAM_SHARE; ++e)
      if (is_inside(member, e)) entries[e] = t.padded(i, member + e * TEAM);
    squares = t.size[i];
  }
  DEVICE void store(const Triangle &t, int i, int member) const {
#pragma unroll
    for (int e = 0; e < TEAM_SHARE; ++e)
      if (is_inside(member, e)) t.padded(i, member + e * TEAM) = entries[e];
    if (member == 0) t.size[i] = squares;
  }
};

// Puts the squared norms of the rows in `size`.
DEVICE void measure_rows(const Triangle &t) {
  each_index(t.n, [&](int i) {
    Real squares = 0;
#pragma unroll 8
    for (int j = 0; j < ORDER; ++j) squares += abs_squared(t.padded(i, j));
    t.size[i] = squares;
  });
  sync();
}

// Leaves the squared norms of the rows in `size`, and returns whether it converged. A group that is
// not `active` keeps its rows.
//
// Within a sweep the norms are only updated, which can cancel. That spoils some angles, but never
// in the last sweep, whose rotations are all small.
DEVICE bool orthogonalise_rows(const Triangle &t, int sides, Negligible negligible, bool active) {
  constexpr int CHAINS = (TEAM_SHARE + 7) / 8;
  const int member = group_thread() % TEAM, home = group_thread() / TEAM * 2 + 1;
  // The row for a place in the ordering, such that the visitors lie on different banks.
  const auto row = [&](int at) { return TEAM > 1 ? at : at / 2 + at % 2 * (t.n + 1) / 2; };
#pragma unroll 1
  for (int sweep = 0;; ++sweep) {
    measure_rows(t);
    if (sweep == MOST_SWEEPS || !any_lane(active)) return !active;
    // Leaving pairs out slows the convergence if some rows lie near that line.
    if (sweep == 8) negligible.both = 0;
    Row kept, visitor;
    if (home < t.n) kept.load(t, row(home), member);
    bool is_disturbed = false;
#pragma unroll 1
    for (int round = 0; round < t.n; ++round) {
      const int away = home - 1 + round % 2 * 2;
      const bool is_paired = active && larger(home, away) < t.n;
      if (is_paired) visitor.load(t, row(away), member);
      const Scalar overlap = group_sum<TEAM>(dot<CHAINS>(kept.entries, visitor.entries));
      const Rotation g = rotation_for(kept.squares, visitor.squares, overlap, negligible, t.n);
      if constexpr (TEAM > 1) sync_wave();
      if (is_paired) {
        is_disturbed |= g.is_large;
#pragma unroll
        for (int e = 0; e < TEAM_SHARE; ++e) g.apply(kept.entries[e], visitor.entries[e]);
        const Real leaving = kept.squares - g.transfer;
        kept.squares = visitor.squares + g.transfer, visitor.squares = leaving;
        visitor.store(t, row(away), member);
#pragma unroll 1
        for (int k = member; k < sides; k += TEAM)
          g.apply(t.side(row(home), k), t.side(row(away), k));
      }
      sync();
    }
    if (home < t.n) kept.store(t, row(home), member);
    active = any_in_group(is_disturbed);
    sync();
  }
}
