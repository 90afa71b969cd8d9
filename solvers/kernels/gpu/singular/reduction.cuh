// Barlow, Bosner and Drmac's one-sided bidiagonalisation of a matrix in a team's registers.
//
// The team holds X = A^T, so a column's threads have a row of A, and reflect it by themselves. Step
// s, from n - 1 down, normalises what is left of X's row s to u, and a reflector of length s makes
// the rows above it orthogonal to u, but for the last. The vectors u may lose orthogonality. They
// are not kept, and the bidiagonal matrix and the reflectors are as good as Golub and Kahan's.

#pragma once
#include "eigen/tridiagonal.cuh"
#include "include/newton.cuh"

namespace singular {

// The norm of what is left of a row, which is dropped if its squares might underflow.
struct Remainder {
  Real norm, inverse;

  DEVICE explicit Remainder(Real squares)
      : norm(squares > SAFE_SQUARES ? square_root(squares) : 0),
        inverse(squares > SAFE_SQUARES ? inverse_root(squares) : 0) {}
};

// `last` is what is left of the column's entry in row s, and becomes that for row s - 1. `sums` is
// shared memory, with N elements for each wave. Returns the diagonal's entry s.
template <int LENGTH, class Team, class Tile>
DEVICE Real reduce_step(const Team &team, Tile &x, Scalar &last, Scalar *sums, int s) {
  auto &shared = team.shared;
  Scalar *tails = shared.reduction.tail;
  const int j = team.column;
  x.template combine<LENGTH>(conj(last), sums + team.wave * Team::N);
  const Remainder row(team.sum_columns(abs_squared(last), 0));

  Scalar overlap = 0;
  UNROLLED(wave, 0, Team::WAVES) if (j < s) overlap += sums[wave * Team::N + j];
  overlap *= row.inverse;
  const Scalar tail = j < s - 1 ? overlap : Scalar(0);
  if (team.is_leader()) tails[j] = tail;
  if (team.is_leader() && j == s - 1) shared.alpha = overlap;
  const Real tail_squares = team.sum_columns(abs_squared(tail), 1);

  const Reflector h = reflector_or_identity(shared.alpha, tail_squares);
  const Scalar next = x.template entry<LENGTH>(s - 1);
  const Scalar multiple = -conj(h.tau) * (conj(h.scale * x.template dot<LENGTH>(tails)) + next);
  x.template add_multiple<LENGTH>(tails, multiple * h.scale);
  last = mul_add(-h.beta, last * row.inverse, next + multiple);
  if (team.is_leader() && j == s - 1) shared.subdiagonal[j] = h.beta, shared.tau[j] = h.tau;
  if (Team::HAS_VECTORS && team.is_leader() && j < LENGTH)
    eigen::reflector_of<LENGTH, Tile::STAGE>(team, s)[j] = j == s - 1 ? Scalar(1) : tail * h.scale;
  return row.norm;
}

// Takes the column's entry in the last row, and leaves the column's entry of the diagonal.
template <int DONE = 0, class Team, class Tile>
DEVICE void bidiagonalise(const Team &team, Tile &x, Scalar last, Scalar *sums, Real &diagonal) {
  constexpr int LENGTH = Team::N - DONE, STAGE = Tile::STAGE;
  NO_UNROLL for (int s = smaller(LENGTH, team.n - 1); s > LENGTH - STAGE; --s) {
    const Real norm = reduce_step<LENGTH>(team, x, last, sums, s);
    if (team.column == s) diagonal = norm;
  }
  if constexpr (LENGTH > STAGE) {
    bidiagonalise<DONE + STAGE>(team, x, last, sums, diagonal);
  } else {
    const Remainder row(team.sum_columns(abs_squared(last), 0));
    if (team.column == 0) diagonal = row.norm;
  }
}

// Householder QR of the first `steps` columns of w, upside down: column k ends in row rows - 1 - k,
// so that the reflectors are kept and applied as the others are. `signs` gets R's diagonal's.
template <int DONE = 0, class Team, class Tile>
DEVICE void factor(const Team &team, Tile &w, int rows, int steps, Real *signs) {
  constexpr int LENGTH = Team::N - DONE, STAGE = Tile::STAGE;
  Scalar *pivot = team.shared.reduction.tail;
  const int j = team.column;
  NO_UNROLL for (int s = smaller(LENGTH, rows); s > larger(LENGTH - STAGE, rows - steps); --s) {
    const int k = rows - s;
    UNROLLED(m, 0, Tile::WIDTH) if (w.column(m) == k) w.template store_column<LENGTH>(m, pivot);
    team.sync();
    const Real tail = Team::sum_of(s - 1, [&](int i) { return abs_squared(pivot[i]); });
    const Reflector h = reflector_or_identity(pivot[s - 1], tail);
    Scalar *v = eigen::reflector_of<LENGTH, STAGE>(team, s);
    if (team.is_leader() && j < LENGTH) v[j] = j < s - 1 ? pivot[j] * h.scale : Scalar(j == s - 1);
    if (team.is_leader() && j == 0) team.shared.tau[s - 1] = h.tau, signs[k] = h.beta < 0 ? -1 : 1;
    team.sync();
    if ((team.wave + 1) * Team::WAVE_COLUMNS > k + 1) w.template reflect<LENGTH>(v, conj(h.tau));
  }
  if constexpr (LENGTH > STAGE) factor<DONE + STAGE>(team, w, rows, steps, signs);
}

}  // namespace singular
