// The whole eigensystem of a matrix that a team shares: Householder reduction to a real tridiagonal
// matrix, divide and conquer, and the reflectors applied back.

#pragma once
#include "eigen/tridiagonal.cuh"
#include "eigen/vectors.cuh"
#include "include/convergence.cuh"

namespace eigen {

struct Source {
  Batch<const Scalar> a;
  Index n;
  bool conjugate;
};

// Reads the lower triangle alone, into a matrix of the given order, which is 0 past the end of the
// batch. `last` is the own column's entry in the last row.
template <class Tile>
DEVICE void load(const Source &from, Index matrix, int order, Tile &a, Scalar &last) {
  const Scalar *corner = &from.a(matrix);
  const Index down = from.a.row_stride, across = from.a.column_stride;
  const auto address = [&](int i, int j) {
    return corner + unsigned(larger(i, j)) * down + unsigned(smaller(i, j)) * across;
  };
  const auto read = [&](const Scalar *at, int i, int j) {
    return i < (j < order ? order : 0) ? *at : Scalar(0);
  };
  last = read(address(from.n - 1, a.column(0)), from.n - 1, a.column(0));
  // Along row j as far as the diagonal, then down column j.
  UNROLLED(m, 0, Tile::WIDTH) {
    const Scalar *at = nullptr;
    UNROLLED(r, 0, Tile::DEPTH) {
      const int i = a.row(r), j = a.column(m);
      if (r == 0 || (Tile::SLICES > 1 && r % Tile::RUN == 0)) at = address(i, j);
      a.at[m][r] = read(at, i, j);
      at += i < j ? across : down;
    }
  }
  if constexpr (IS_COMPLEX) {
    // This is a pass of its own. Among the loads, every entry's conditions would take registers.
    const auto mirror = [&](Scalar &x, int i, int j) {
      x = i == j ? Scalar(real(x)) : conj_if((i < j) != from.conjugate, x);
    };
    mirror(last, from.n - 1, a.column(0));
    UNROLLED(m, 0, Tile::WIDTH)
      UNROLLED(r, 0, Tile::DEPTH) mirror(a.at[m][r], a.row(r), a.column(m));
  }
}

// Brings the largest entry near 1, and returns its magnitude. A matrix that is not finite becomes
// zero, on which nothing iterates.
template <class Team, class Tile> DEVICE int normalise(const Team &team, Tile &a, Scalar &last) {
  int largest = 0;
  a.each([&](Scalar x) { largest = larger(largest, magnitude(x)); });
  largest = team.largest(largest);
  const bool finite = is_finite_magnitude(largest);
  const Real scale = power_of_two(-exponent_of(largest));
  last = finite ? last * scale : Scalar(0);
  a.each([&](Scalar &x) { x = finite ? x * scale : Scalar(0); });
  return largest;
}

// Fetches the tridiagonal matrix's eigenvectors in the order of their ranks.
template <class Team, class Tile>
DEVICE void fetch_sorted(const Team &team, int rank, bool failed, Tile &x) {
  int *columns = team.shared.order.column;
  const int sorted = failed ? 0 : team.n;
  if (team.is_leader() && team.column < sorted) columns[rank] = team.column;
  team.sync();
  UNROLLED(m, 0, Tile::WIDTH) {
    Real *vector = team.shared.vectors[x.column(m) < sorted ? columns[x.column(m)] : 0];
    UNROLL for (int i = 0; i < Tile::DEPTH; i += Tile::RUN) {
      const auto entries = aligned<Tile::RUN>(vector + x.row(i));
      UNROLLED(k, 0, Tile::RUN) x.at[m][i + k] = failed ? not_a_number() : Scalar(entries.at[k]);
    }
  }
}

// What a column's threads know of their eigenvalue.
struct Eigenvalue {
  Real value;
  int rank, code;

  template <class Team>
  DEVICE void store(const Team &team, int order, const Batch<Real> &w, const Status &status,
                    Index matrix) const {
    if (team.column >= order || !team.is_leader()) return;
    if (w) w(matrix, code ? team.column : rank) = code ? not_a_number<Real>() : value;
    if (team.column == 0) status.report(matrix, code);
  }
};

// Takes what `load` has left.
template <int CHUNK, class Team, class Tile>
DEVICE Eigenvalue find_eigenvalues(const Team &team, Tile &a, Scalar last) {
  const int largest = normalise(team, a, last);
  tridiagonalise(team, a, last, [](int, Scalar) {});
  Real value = real(last);
  const SharedVectors<Team, CHUNK> vectors = {};
  const bool stalled = team.largest(!divide_and_conquer(Tridiagonal(), team, value, vectors));
  const int code = iteration_code(largest, !stalled);
  const int rank = rank_of(team, value);
  return {value * power_of_two(exponent_of(largest)), rank, code};
}

// In the order of their values. A failed matrix's are NaN.
template <class Team, class Tile>
DEVICE void find_eigenvectors(const Team &team, Eigenvalue own, Tile &v) {
  fetch_sorted(team, own.rank, own.code, v);
  transform_back(team, v, 1, team.n - 1);
}

template <class Tile> DEVICE void store(Tile &x, const Batch<Scalar> &to, Index matrix, int order) {
  x.each_within(to, matrix, order, [](Scalar value, Scalar &place) { place = value; });
}

}  // namespace eigen
