// Cuppen's divide and conquer for a real tridiagonal matrix, with one eigenpair for each column.
//
// The matrix is torn into 2 x 2 blocks, and each tear is a term of rank one that a merge puts back.
// Eigenpairs stay in their columns, unsorted. The vectors are Gu and Eisenstat's: exact for the
// weights that the computed roots imply, and so orthogonal however close those roots are.

#include "eigen/secular.cuh"

// An eigenvalue of a block, and the two entries of its vector that later merges need.
struct Eigenpair {
  Real value, top, bottom;
};

// The entry between rows i and i + 1.
DEVICE Real coupling(const Team &team, int i) {
  return i >= 0 && i < team.n - 1 ? team.shared.coupling[i] : 0;
}

DEVICE Eigenpair solve_leaf(const Team &team, Real diagonal) {
  const int j = team.column;
  const bool is_second = j % 2;
  const Real own = diagonal - fabs(coupling(team, is_second ? j : j - 1));
  const Real other = shuffle_xor(own, 1), between = coupling(team, j & -2);
  Real p = is_second ? other : own, q = is_second ? own : other;
  Rotation<Real> rotation = {1, 0};
  if (between != 0) rotation = diagonalise_pair(p, q, between);
  const auto [c, s] = rotation;
  const Eigenpair pair = is_second ? Eigenpair{q, -s, c} : Eigenpair{p, c, s};
  if (VECTORS && j < N) {
    Real *vector = team.shared.vectors[j];
#pragma unroll
    for (int i = 0; i < N; i += 4 * PARTS) quad(vector + i + 4 * team.part) = {};
    if (j / 4 % PARTS == team.part) vector[j & -2] = pair.top, vector[j | 1] = pair.bottom;
  }
  return pair;
}

// Poles below this are rounded to its last place, a small fraction of the tolerance. The least gap
// then keeps the products of distances from underflowing.
constexpr Real SMALL_POLE = 0x1p-6;

// Publishes the pole, and returns the next one up. Equal poles are first moved apart by a unit in
// the last place. That perturbs no more than LAPACK's rotations, which must be taken one by one.
DEVICE Pole place(const Block &block, Pole &own) {
  const Team &team = block.team;
  auto &merge = team.shared.merge;
  if (team.leads()) merge.weight[team.column] = own.weight;
  // Each round settles the lowest tie for good, so there are at most as many as columns.
  for (;;) {
    if (team.leads()) merge.pole[team.column] = own.at;
    block.sync();
    Pole next = {FAR, 0};
    int ties = 0;
    block.each_quad([&](int i) {
      const Quad<Real> poles = quad(merge.pole + i), weights = quad(merge.weight + i);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (poles.at[k] > own.at && poles.at[k] < next.at) next = {poles.at[k], weights.at[k]};
        ties += poles.at[k] == own.at && i + k < team.column;
      }
    });
    ties = team.sum_parts(own.at == FAR ? 0 : ties);
    if (!block.any(ties > 0)) {
      const Real nearest = team.over_parts(next.at, smaller<Real>);
      return {nearest, team.sum_parts(next.at == nearest ? next.weight : 0)};
    }
    const int exponent = exponent_of(magnitude(fmax(fabs(own.at), SMALL_POLE)));
    own.at += ties * EPSILON * power_of_two(exponent);
  }
}

// Loewner's formula: the weight of this pole for which the published roots are exact.
DEVICE Real implied_weight(const Block &block, Real pole) {
  const Team &team = block.team;
  auto &merge = team.shared.merge;
  Real product = 1;
  block.each_quad([&](int i) {
    const Quad<Real> poles = quad(merge.pole + i);
    const Quad<Real> origins = quad(merge.origin + i), offsets = quad(merge.offset + i);
    Real to_root[4], to_pole[4];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      to_root[k] = (origins.at[k] - pole) + offsets.at[k];
      to_pole[k] = i + k == team.column ? 1 : poles.at[k] - pole;
    }
#pragma unroll
    for (int k = 0; k < 4; k += 2)
      product *= to_root[k] * to_root[k + 1] * rough_reciprocal(to_pole[k] * to_pole[k + 1]);
  });
  return team.over_parts(product, [](Real a, Real b) { return a * b; });
}

// The new vector is the sum over the old ones of scale * component * nearness times each.
struct Mixture {
  Nearness nearness;
  Real scale;

  DEVICE Mixture of_neighbour() const {
    return {{shuffle_xor(nearness.origin, 1), shuffle_xor(nearness.scale, 1)}, shuffle_xor(scale, 1)};
  }
};

// Finds the scale, and the new vector's first and last entries.
DEVICE Mixture normalise(const Block &block, Root root, Eigenpair &merged) {
  const Team &team = block.team;
  auto &merge = team.shared.merge;
  const Nearness nearness = Nearness::to(root);
  Real squares = 0, top = 0, bottom = 0;
  block.each_quad([&](int i) {
    const Quad<Real> poles = quad(merge.pole + i), components = quad(merge.weight + i);
    const Quad<Real> tops = quad(merge.top + i), bottoms = quad(merge.bottom + i);
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      const Real share = components.at[k] * nearness(poles.at[k]);
      squares = fma(share, share, squares);
      top = fma(share, tops.at[k], top);
      bottom = fma(share, bottoms.at[k], bottom);
    }
  });
  const Real scale = inverse_root(team.sum_parts(squares));
  merged.top = team.sum_parts(top) * scale;
  merged.bottom = team.sum_parts(bottom) * scale;
  return {nearness, scale};
}

// Replaces the block's vectors, a few rows at a time: a new row depends on that old row alone, which
// is zero in the vectors of the other half. Two neighbouring columns pool their work, each thread
// doing ROWS rows of both, so that an element read serves twice. A scale of 0 leaves a vector be.
template <int ROWS> DEVICE void mix_vectors(const Block &block, const Mixture (&mixtures)[2]) {
  const Team &team = block.team;
  Workspace &shared = team.shared;
  const int first_row = block.start + (2 * team.part + team.column % 2) * ROWS;
#pragma unroll 1
  for (int done = 0; done < smaller(block.size, team.n); done += 2 * PARTS * ROWS) {
    const int row = first_row + done;
    const bool has_work = row < block.end && (mixtures[0].scale != 0 || mixtures[1].scale != 0);
    const int from = row < block.middle() ? block.start : block.middle();
    const int to = row + ROWS <= block.middle() ? smaller(block.middle(), block.end) : block.end;
    Real sums[2][ROWS] = {};
#pragma unroll 1
    for (int i = from; has_work && i < to; i += 4) {
      const Quad<Real> poles = quad(shared.merge.pole + i);
      const Quad<Real> components = quad(shared.merge.weight + i);
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        const Real shares[2] = {components.at[k] * mixtures[0].nearness(poles.at[k]),
                                components.at[k] * mixtures[1].nearness(poles.at[k])};
#pragma unroll
        for (int r = 0; r < ROWS; r += 4) {
          const Quad<Real> old = quad(shared.vectors[i + k] + row + r);
#pragma unroll
          for (int m = 0; m < 4; ++m) {
            sums[0][r + m] = fma(old.at[m], shares[0], sums[0][r + m]);
            sums[1][r + m] = fma(old.at[m], shares[1], sums[1][r + m]);
          }
        }
      }
    }
    block.sync();
#pragma unroll
    for (int c = 0; c < 2; ++c) {
      const Real scale = mixtures[c].scale, *sum = sums[c];
      if (!has_work || scale == 0) continue;
#pragma unroll
      for (int r = 0; r < ROWS; r += 4)
        quad(shared.vectors[team.column ^ c] + row + r) = {
            {sum[r] * scale, sum[r + 1] * scale, sum[r + 2] * scale, sum[r + 3] * scale}};
    }
  }
}

// Joins the block's halves, whose tear is |e| z z^T in the basis of their eigenvectors. Returns
// whether this column's root converged.
DEVICE bool merge_halves(const Block &block, Eigenpair &pair) {
  const Team &team = block.team;
  auto &merge = team.shared.merge;
  const int j = team.column;
  const bool is_upper = j < block.middle();
  const Real e = coupling(team, block.middle() - 1);
  const Real z = is_upper ? pair.bottom : e < 0 ? -pair.top : pair.top;
  if (is_upper) pair.bottom = 0;
  else pair.top = 0;

  // An eigenpair that the tear barely touches is one of the whole block already.
  const bool is_live = j < team.n && fabs(e * z) > EPSILON;
  const Real floor = fabs(pair.value) < SMALL_POLE ? copysign(SMALL_POLE, pair.value) : 0;
  Pole own = is_live ? Pole{(pair.value + floor) - floor, fabs(e) * z * z} : Pole{FAR, 0};
  const Pole next = place(block, own);

  Root root;
  const bool converged = find_root(block, own, next, Real(2.125) * fabs(e), root);
  if (is_live) pair.value = root.origin + root.offset;
  if (!VECTORS && block.size >= team.n) return converged;
  if (team.leads()) merge.origin[j] = root.origin, merge.offset[j] = is_live ? root.offset : 0;
  block.sync();

  // From here on the weights' place holds their signed roots.
  const Real weight = implied_weight(block, own.at);
  if (team.leads()) {
    merge.weight[j] = is_live ? copysign(weight * rough_rsqrt(weight), z) : 0;
    merge.top[j] = pair.top;
    merge.bottom[j] = pair.bottom;
  }
  block.sync();

  Eigenpair merged = pair;
  Mixture mixture = normalise(block, root, merged);
  if (is_live) pair = merged;
  else mixture.scale = 0;
  if constexpr (VECTORS) {
    const Mixture mixtures[2] = {mixture, mixture.of_neighbour()};
    if (block.size < 2 * PARTS * CHUNK) mix_vectors<4>(block, mixtures);
    else mix_vectors<CHUNK>(block, mixtures);
  } else {
    block.sync();
  }
  return converged;
}

// Takes the column's diagonal entry, and leaves an eigenvalue there, with its vector in shared
// memory. Returns whether it converged.
DEVICE bool divide_and_conquer(const Team &team, Real &value) {
  const int j = team.column;
  team.sync();
  const Real e = coupling(team, j);
  const int exponent = exponent_of(team.largest(larger(magnitude(value), magnitude(e))));
  const Real scale = power_of_two(-exponent);
  if (team.leads()) team.shared.coupling[j] = fabs(e * scale) > EPSILON / 2 ? e * scale : 0;
  team.sync();

  Eigenpair pair = solve_leaf(team, value * scale);
  bool converged = true;
#pragma unroll 1
  for (int size = 4; size / 2 < team.n; size *= 2) converged &= merge_halves(Block(team, size), pair);
  value = pair.value * power_of_two(exponent);
  return converged;
}
