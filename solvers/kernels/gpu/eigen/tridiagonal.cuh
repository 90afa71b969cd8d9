// Householder reduction to a real tridiagonal matrix, and the back-transformation of its vectors.
//
// Step s, from n - 1 down to 1, clears column s above row s - 1 with a reflector of length s, and
// leaves the leading s x s block to reduce. Both triangles are kept, so a thread's column doubles
// as its row, and the product with the reflector needs no sum across threads.

#pragma once
#include "eigen/register_tile.cuh"
#include "include/reflector.cuh"

namespace eigen {

// Where step s keeps its reflector. LENGTH is that of its stage.
template <int LENGTH, int STAGE, class Team> DEVICE Scalar *reflector_of(const Team &team, int s) {
  constexpr int BEFORE = LENGTH - STAGE;
  const int start = BEFORE * LENGTH / 2 + (s - 1 - BEFORE) * LENGTH;
  return team.shared.reflectors + (Team::HAS_VECTORS ? start : 0);
}

// One step. `last` is the column's entry in row s, and becomes that in row s - 1. It stays once
// that is the diagonal. Returns the column's entry of the reflector.
template <int LENGTH, class Team, class Tile>
DEVICE Scalar reduce_step(const Team &team, Tile &a, Scalar &last, int s) {
  auto &shared = team.shared;
  auto &[tails, images] = shared.reduction;
  Scalar *reflector = reflector_of<LENGTH, Tile::STAGE>(team, s);
  const int j = team.column;
  const bool wave_has_work = Team::WAVES == 1 || team.wave * Team::WAVE_COLUMNS < s;

  const Scalar tail = j < s - 1 ? conj(last) : Scalar(0);
  if (team.is_leader()) tails[j] = tail;
  if (team.is_leader() && j == s - 1) shared.alpha = conj(last);
  const Real tail_squares = team.sum_columns(abs_squared(tail), 0);

  // With p = tau A v and k = tau^H v^H p, H^H A H = A - v (p - k v)^H - p v^H.
  Scalar v = 0, p = 0, next = 0;
  Real overlap = 0;
  if (wave_has_work) {
    const Reflector h = reflector_or_identity(shared.alpha, tail_squares);
    next = a.template entry<LENGTH>(s - 1);
    const Scalar image = h.tau * mul_add(h.scale, a.template dot<LENGTH>(tails), conj(next));
    v = j == s - 1 ? Scalar(1) : tail * h.scale;
    p = j < s ? image : Scalar(0);
    overlap = real(conj(h.tau * v) * p);
    if (team.is_leader() && j == s - 1) shared.subdiagonal[j] = h.beta, shared.tau[j] = h.tau;
  }
  if (team.is_leader() && j < LENGTH) reflector[j] = v, images[j] = p;
  overlap = team.sum_columns(overlap, 1);

  if (wave_has_work) {
    const Scalar of_reflector = -conj(mul_add(-overlap, v, p)), of_image = -conj(v);
    if (j < s) last = mul_add(images[s - 1], of_image, next + of_reflector);
    a.template add_multiple<LENGTH>(reflector, of_reflector);
    a.template add_multiple<LENGTH>(images, of_image);
  }
  return v;
}

// Takes the column's entry in the last row, and leaves its diagonal entry there. After each step,
// calls after_step(s, the column's entry of the reflector).
template <int DONE = 0, class Team, class Tile, class Callback>
DEVICE void tridiagonalise(const Team &team, Tile &a, Scalar &last, Callback after_step) {
  constexpr int LENGTH = Team::N - DONE, STAGE = Tile::STAGE;
  NO_UNROLL for (int s = smaller(LENGTH, team.n - 1); s > LENGTH - STAGE; --s)
    after_step(s, reduce_step<LENGTH>(team, a, last, s));
  if constexpr (LENGTH > STAGE) tridiagonalise<DONE + STAGE>(team, a, last, after_step);
}

// Applies the reflectors of lengths `first` to `last`. All of them turn an eigenvector of the
// tridiagonal matrix into one of the original.
template <int DONE = 0, class Team, class Tile>
DEVICE void transform_back(const Team &team, Tile &x, int first, int last) {
  constexpr int STAGE = Tile::STAGE, LENGTH = DONE + STAGE;
  NO_UNROLL for (int s = larger(DONE + 1, first); s <= smaller(LENGTH, last); ++s)
    x.template reflect<LENGTH>(reflector_of<LENGTH, STAGE>(team, s), team.shared.tau[s - 1]);
  if constexpr (LENGTH < Team::N) transform_back<LENGTH>(team, x, first, last);
}

}  // namespace eigen
