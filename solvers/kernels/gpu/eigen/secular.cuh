// The roots of the secular equation 1 + sum of weight[i] / (pole[i] - x) = 0, one for each column.
//
// The poles are distinct and in no order; the weights are positive. A column finds the root that
// lies between its own pole and the next one up. A deflated column takes no part: its pole is FAR
// and its weight is zero.

#pragma once
#include "eigen/merge_coefficients.cuh"
#include "eigen/team.cuh"
#include "include/rotation.cuh"

namespace eigen {

// Beyond every eigenvalue, as no entry of the tridiagonal matrix reaches 2.
constexpr Real FAR = 64;

// The `size` columns that are being merged: a power of two, cut short at the end of the matrix.
template <class Team> struct Subproblem {
  const Team &team;
  int size, start, end;

  DEVICE Subproblem(const Team &team, int size)
      : team(team), size(size), start(team.column & -size), end(smaller(start + size, team.n)) {}

  DEVICE int middle() const { return start + size / 2; }
  DEVICE bool spans_waves() const { return Team::WAVES > 1 && size > Team::WAVE_COLUMNS; }
  DEVICE void sync() const { spans_waves() ? team.sync() : sync_wave(); }

  // It is also a barrier.
  DEVICE bool any(bool vote) const {
    if constexpr (Team::WAVES > 1)
      if (spans_waves()) return team.any(vote);
    sync_wave();
    return any_lane(vote);
  }

  // Calls visit(i) for the first column of each quad in this thread's share of the block.
  template <class Visit> DEVICE void each_quad(Visit visit) const {
    NO_UNROLL for (int i = start + 4 * team.part; i < end; i += 4 * Team::PARTS) visit(i);
  }
};

struct Pole {
  Real at, weight;
};

// The equation times the offset is value = offset + sum w q, for weights w and inverse distances q.
struct Sums {
  Real value, slope, bend;  // the last two sum w q^2 and w q^3
};

template <class Block> DEVICE Sums evaluate(const Block &block, Root root) {
  const auto &team = block.team;
  const InverseDistance inverse_distance = InverseDistance::to(root);
  Sums sums = {};
  block.each_quad([&](int i) {
    const Quad<Real> poles = quad(team.shared.merge.pole + i);
    const Quad<Real> weights = quad(team.shared.merge.weight + i);
    UNROLLED(k, 0, 4) {
      const Real q = inverse_distance(poles.at[k]), term = weights.at[k] * q, steepness = term * q;
      sums.value += term;
      sums.slope += steepness;
      sums.bend = fma(steepness, q, sums.bend);
    }
  });
  return {team.sum_parts(sums.value) + root.offset, team.sum_parts(sums.slope),
          team.sum_parts(sums.bend)};
}

// A bound on the rounding error of the value, from the moduli of its terms.
template <class Block> DEVICE Real value_error(const Block &block, Root root) {
  const auto &merge = block.team.shared.merge;
  const InverseDistance inverse_distance = InverseDistance::to(root);
  Real moduli = 0;
  block.each_quad([&](int first) {
    ROLLED(i, first, first + 4) moduli += fabs(merge.weight[i] * inverse_distance(merge.pole[i]));
  });
  return 2 * EPSILON * (block.team.sum_parts(moduli) + fabs(root.offset));
}

// The factor x by which the offset should grow. The origin's term, -weight / x, is kept exactly.
// All the others are replaced by a constant and one pole, of inverse distance q, that match their
// value and two derivatives. That converges cubically, and is not slowed by a heavy pole behind a
// light one.
DEVICE Real growth(Sums sums, Real weight) {
  const Real value = sums.value + weight, slope = fmax(sums.slope - weight, SMALLEST_NORMAL);
  const Real q = fmin(fmax((sums.bend + weight) * rough_reciprocal(slope), Real(-1)), Real(1));
  // a x^2 + b x = c.
  const Real a = fma(-value, q, slope), c = fma(weight, q, weight);
  const Real b = fma(weight, q, value - a);
  const Real discriminant = fmax(fma(b, b, 4 * a * c), SMALLEST_NORMAL);
  const Real radical = discriminant * rough_rsqrt(discriminant);
  // Three forms of the same root, each free of cancellation where it is used.
  const bool is_near = 4 * fabs(sums.value) < sums.slope;
  const Real numerator = is_near ? -2 * sums.value : b > 0 ? 2 * c : radical - b;
  const Real denominator = is_near ? 2 * a + b + radical : b > 0 ? b + radical : 2 * a;
  return fma(numerator, rough_reciprocal(denominator), Real(is_near));
}

// The middle of a bracket, which may span hundreds of binades. The bits of a positive number are
// close to its logarithm, so their mean is close to the geometric mean.
DEVICE Real bisect(Real low, Real high) {
  if (high < 2 * low) return (low + high) / 2;
  return from_leading_bits(leading_bits(low) / 2 + leading_bits(high) / 2);
}

// The root above `own`. `reach` bounds the sum of the weights. Returns whether it converged.
//
// The model in growth() has one pole for all the others. If the origin is light and has heavier
// poles on both sides, the model sees only one side from each end of the bracket, and jumps from
// end to end for ever. So a late step is taken only if the same factor, applied twice, stays inside
// the bracket; otherwise the bracket is bisected. A step that passes the root then always halves
// the bracket on a logarithmic scale. A late step also stops at a value that is all rounding.
template <class Block>
DEVICE bool find_root(const Block &block, Pole own, Pole next, Real reach, Root &root) {
  constexpr int MOST_STEPS = 100;
  // Bisection alone closes any bracket in the steps after these: 11 for the exponent, and 53 more.
  constexpr int MODEL_STEPS = 32;
  // Nearly every root is found in this many steps, so only later ones pay for those two guards.
  constexpr int EARLY_STEPS = IS_DOUBLE ? 5 : 4;
  // A step leaves a relative error below the cube of its own relative size.
  constexpr Real LAST_STEP = IS_DOUBLE ? 0x1p-18 : 0x1p-8;
  const bool is_highest = next.at == FAR;
  Real weight = own.weight, low = SMALLEST_NORMAL, high = is_highest ? reach : next.at - own.at;
  root = {own.at, high / 2};
  bool done = own.at == FAR;
  NO_UNROLL for (int step = 0; step < MOST_STEPS && any_lane(!done); ++step) {
    Sums sums = evaluate(block, root);
    const bool is_late = step >= EARLY_STEPS;
    const Real error = is_late ? value_error(block, root) : 0;
    if (done) continue;
    if (step == 0 && sums.value < 0 && !is_highest) {
      root = {next.at, -root.offset};
      weight = next.weight;
      sums.value = -sums.value;
      sums.bend = -sums.bend;
    }
    const Real distance = fabs(root.offset), factor = growth(sums, weight);
    if (sums.value > 0) high = distance;
    else low = distance;

    Real better = distance * factor;
    done = fabs(factor - 1) < LAST_STEP;
    if (!done && (is_late || !(low < better && better < high))) {
      const Real probe = better * fabs(factor);
      if (fabs(sums.value) <= error) {
        done = true, better = distance;
      } else if (!(is_late && low < probe && probe < high && step < MODEL_STEPS)) {
        better = bisect(low, high);
        done = high - low <= 2 * EPSILON * high;
      }
    }
    root.offset = copysign(better, root.offset);
  }
  return done;
}

}  // namespace eigen
