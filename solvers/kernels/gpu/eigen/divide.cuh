// Cuppen's divide and conquer for a real tridiagonal matrix, with one eigenpair for each column.
//
// The matrix is torn into 2 x 2 blocks, and each tear is a term of rank one that a merge puts back.
// Eigenpairs stay in their columns, unsorted. The vectors are Gu and Eisenstat's: exact for the
// weights that the computed roots imply, and so orthogonal however close those roots are.
//
// A form says how the matrix is given. `Tridiagonal` is one, and the SVD has another.

#pragma once
#include "eigen/secular.cuh"

namespace eigen {

// An eigenvalue of a block, and the two entries of its vector that later merges need.
struct Eigenpair {
  Real value, top, bottom;
};

// The entry between rows i and i + 1.
template <class Team> DEVICE Real subdiagonal(const Team &team, int i) {
  return i >= 0 && i < team.n - 1 ? team.shared.subdiagonal[i] : 0;
}

// The term of rank one that a merge puts back, as one column sees it.
struct Tear {
  Real z, weight;
  Real reach;       // a bound on the sum of all the weights
  bool is_touched;  // if not, the column's eigenpair is one of the whole block already
};

struct Tridiagonal {
  // The values are sorted by their product with this.
  static constexpr Real DIRECTION = 1;
  // How many distances between poles and roots can be multiplied without underflow.
  static constexpr int FACTORS = 2;

  // Errors are measured in what the caller gets for a pole.
  static DEVICE Real result_of(Real pole) { return pole; }
  static DEVICE Real pole_of(Real result) { return result; }

  template <class Team> DEVICE Eigenpair solve_leaf(const Team &team, Real diagonal) const {
    const int j = team.column;
    const bool is_second = j % 2;
    const Real own = diagonal - fabs(subdiagonal(team, is_second ? j : j - 1));
    const Real other = shuffle_xor(own, 1), between = subdiagonal(team, j & -2);
    Real p = is_second ? other : own, q = is_second ? own : other;
    Rotation<Real> rotation = {1, 0};
    if (between != 0) rotation = diagonalise_pair(p, q, between);
    const auto [c, s] = rotation;
    return is_second ? Eigenpair{q, -s, c} : Eigenpair{p, c, s};
  }

  // It is |e| z z^T in the basis of the halves' eigenvectors.
  template <class Block> DEVICE Tear tear(const Block &block, Eigenpair pair) const {
    const Real e = subdiagonal(block.team, block.middle() - 1);
    const Real z = block.team.column < block.middle() ? pair.bottom : e < 0 ? -pair.top : pair.top;
    return {z, fabs(e) * z * z, Real(2.125) * fabs(e), fabs(e * z) > EPSILON};
  }
};

// Results below this are rounded to its last place, a small fraction of the tolerance. The least
// gap then keeps the products of distances from underflowing.
constexpr Real SMALL_POLE = 0x1p-6;

// Publishes the pole, and returns the next one up. Equal poles are first moved apart by a unit in
// the last place. That perturbs no more than LAPACK's rotations, which must be taken one by one.
template <class Form, class Block>
DEVICE Pole publish_pole(const Block &block, Real result, Pole &own) {
  const auto &team = block.team;
  auto &merge = team.shared.merge;
  if (team.is_leader()) merge.weight[team.column] = own.weight;
  // Each round removes the lowest tie, so there are at most as many as columns.
  for (;;) {
    own.at = Form::pole_of(result);
    if (team.is_leader()) merge.pole[team.column] = own.at;
    block.sync();
    Pole next = {FAR, 0};
    int ties = 0;
    block.each_quad([&](int i) {
      const Quad<Real> poles = quad(merge.pole + i), weights = quad(merge.weight + i);
      UNROLLED(k, 0, 4) {
        if (poles.at[k] > own.at && poles.at[k] < next.at) next = {poles.at[k], weights.at[k]};
        ties += poles.at[k] == own.at && i + k < team.column;
      }
    });
    ties = team.sum_parts(own.at == FAR ? 0 : ties);
    if (!block.any(ties > 0)) {
      const Real nearest = team.over_parts(next.at, smaller<Real>);
      return {nearest, team.sum_parts(next.at == nearest ? next.weight : 0)};
    }
    const int exponent = exponent_of(magnitude(fmax(fabs(result), SMALL_POLE)));
    result += ties * EPSILON * power_of_two(exponent);
  }
}

// Loewner's formula: the weight of this pole for which the published roots are exact.
template <class Form, class Block> DEVICE Real implied_weight(const Block &block, Real pole) {
  const auto &team = block.team;
  auto &merge = team.shared.merge;
  Real product = 1;
  block.each_quad([&](int i) {
    const Quad<Real> poles = quad(merge.pole + i);
    const Quad<Real> origins = quad(merge.origin + i), offsets = quad(merge.offset + i);
    Real to_root[4], to_pole[4];
    UNROLLED(k, 0, 4) {
      to_root[k] = (origins.at[k] - pole) + offsets.at[k];
      to_pole[k] = i + k == team.column ? 1 : poles.at[k] - pole;
    }
    UNROLL for (int k = 0; k < 4; k += Form::FACTORS) {
      if constexpr (Form::FACTORS > 1) to_root[k] *= to_root[k + 1], to_pole[k] *= to_pole[k + 1];
      product *= to_root[k] * rough_reciprocal(to_pole[k]);
    }
  });
  return team.over_parts(product, [](Real a, Real b) { return a * b; });
}

// The root's vector, of unit length. `merged` gets its first and last entries.
template <class Block>
DEVICE MergeCoefficients normalise(const Block &block, Root root, Eigenpair &merged) {
  const auto &team = block.team;
  auto &merge = team.shared.merge;
  const InverseDistance inverse_distance = InverseDistance::to(root);
  Real squares = 0, top = 0, bottom = 0;
  block.each_quad([&](int i) {
    const Quad<Real> poles = quad(merge.pole + i), components = quad(merge.weight + i);
    const Quad<Real> tops = quad(merge.top + i), bottoms = quad(merge.bottom + i);
    UNROLLED(k, 0, 4) {
      const Real share = components.at[k] * inverse_distance(poles.at[k]);
      squares = fma(share, share, squares);
      top = fma(share, tops.at[k], top);
      bottom = fma(share, bottoms.at[k], bottom);
    }
  });
  const Real scale = inverse_root(team.sum_parts(squares));
  merged.top = team.sum_parts(top) * scale;
  merged.bottom = team.sum_parts(bottom) * scale;
  return {inverse_distance, scale};
}

// Joins the block's halves. Returns whether this column's root converged.
template <class Form, class Observer, class Block>
DEVICE bool merge_halves(const Form &form, const Block &block, Eigenpair &pair,
                         const Observer &observer) {
  const auto &team = block.team;
  auto &merge = team.shared.merge;
  const int j = team.column;
  const Tear tear = form.tear(block, pair);
  if (j < block.middle()) pair.bottom = 0;
  else pair.top = 0;

  const bool is_live = j < team.n && tear.is_touched;
  const Real result = Form::result_of(is_live ? pair.value : FAR);
  const Real floor = fabs(result) < SMALL_POLE ? copysign(SMALL_POLE, result) : 0;
  Pole own = {0, is_live ? tear.weight : 0};
  const Pole next = publish_pole<Form>(block, (result + floor) - floor, own);

  Root root;
  const bool converged = find_root(block, own, next, tear.reach, root);
  if (is_live) pair.value = root.origin + root.offset;
  if (!Observer::WANTED && block.size >= team.n) return converged;
  if (team.is_leader()) merge.origin[j] = root.origin, merge.offset[j] = is_live ? root.offset : 0;
  block.sync();

  // From here on the weights' place holds their signed roots.
  const Real weight = implied_weight<Form>(block, own.at);
  if (team.is_leader()) {
    merge.weight[j] = is_live ? copysign(weight * rough_rsqrt(weight), tear.z) : 0;
    merge.top[j] = pair.top;
    merge.bottom[j] = pair.bottom;
  }
  block.sync();

  Eigenpair merged = pair;
  MergeCoefficients coefficients = normalise(block, root, merged);
  if (is_live) pair = merged;
  else coefficients.scale = 0;
  if constexpr (Observer::WANTED) observer.merge(block, coefficients);
  else block.sync();
  return converged;
}

// Takes the column's diagonal entry, and leaves a result there. Returns whether it converged.
// If the vectors are WANTED, the observer gets those of the 2 x 2 blocks, and then each merge,
// whose poles and components are in shared memory. Its merge() must end with the block's barrier.
template <class Form, class Observer, class Team>
DEVICE bool divide_and_conquer(const Form &form, const Team &team, Real &value,
                               const Observer &observer) {
  const int j = team.column;
  team.sync();
  const Real e = subdiagonal(team, j);
  const int exponent = exponent_of(team.largest(larger(magnitude(value), magnitude(e))));
  const Real scale = power_of_two(-exponent);
  if (team.is_leader()) team.shared.subdiagonal[j] = fabs(e * scale) > EPSILON / 2 ? e * scale : 0;
  team.sync();

  Eigenpair pair = form.solve_leaf(team, value * scale);
  if constexpr (Observer::WANTED) observer.start(team, pair);
  bool converged = true;
  NO_UNROLL for (int size = 4; size / 2 < team.n; size *= 2)
    converged &= merge_halves(form, Subproblem(team, size), pair, observer);
  value = Form::result_of(pair.value) * power_of_two(exponent);
  return converged;
}

// The eigenvalue's place in ascending order. Equal ones keep the order of their columns.
template <class Team> DEVICE int rank_of(const Team &team, Real value) {
  Real *values = team.shared.order.value;
  team.sync();
  if (team.is_leader()) values[team.column] = team.column < team.n ? value : not_a_number<Real>();
  team.sync();
  int rank = 0;
  NO_UNROLL for (int i = 4 * team.part; i < team.n; i += 4 * Team::PARTS) {
    const Quad<Real> others = quad(values + i);
    UNROLLED(k, 0, 4)
      rank += (others.at[k] < value) | ((others.at[k] == value) & (i + k < team.column));
  }
  return team.sum_parts(rank);
}

}  // namespace eigen
