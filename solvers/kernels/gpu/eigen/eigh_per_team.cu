// The eigensystem of a Hermitian matrix of any order n up to N, for N from 8 to 128: Householder
// reduction to a real tridiagonal matrix, divide and conquer, and the reflectors applied back.
//
// A team owns a matrix, and each column is split across PARTS threads. Their registers hold first
// the matrix and finally the eigenvectors. In between, a column's threads find one root of each
// secular equation. Shared memory holds the reflectors and the tridiagonal matrix's eigenvectors.

#include "eigen/tridiagonal.cuh"
#include "eigen/vectors.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, n, conjugate;
};

// Reads the lower triangle alone, into a matrix of the given order, which is 0 past the end of the
// batch. `last` is the own column's entry in the last row.
DEVICE void load(const Arguments &args, Index matrix, int order, Tile &a, Scalar &last) {
  const Scalar *corner = &args.a(matrix);
  const Index down = args.a.row_stride, across = args.a.column_stride;
  const auto address = [&](int i, int j) {
    return corner + unsigned(larger(i, j)) * down + unsigned(smaller(i, j)) * across;
  };
  const auto read = [&](const Scalar *at, int i, int j) {
    const Scalar x = i < (j < order ? order : 0) ? *at : Scalar(0);
    return i == j ? Scalar(real(x)) : conj_if((i < j) != bool(args.conjugate), x);
  };
  last = read(address(args.n - 1, a.column(0)), args.n - 1, a.column(0));
  // Along row j as far as the diagonal, then down column j.
  UNROLLED(m, 0, COLUMNS_PER_THREAD) {
    const Scalar *at = nullptr;
    UNROLLED(r, 0, Tile::DEPTH) {
      const int i = a.row(r), j = a.column(m);
      if (r == 0 || (Tile::SLICES > 1 && r % Tile::RUN == 0)) at = address(i, j);
      a.at[m][r] = read(at, i, j);
      at += i < j ? across : down;
    }
  }
}

// Brings the largest entry near 1, and returns its magnitude. A matrix that is not finite becomes
// zero, on which nothing iterates.
DEVICE int normalise(const Team &team, Tile &a, Scalar &last) {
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
DEVICE void fetch_sorted(const Team &team, int rank, bool failed, Tile &x) {
  int *columns = team.shared.order.column;
  const int sorted = failed ? 0 : team.n;
  if (team.is_leader() && team.column < sorted) columns[rank] = team.column;
  team.sync();
  UNROLLED(m, 0, COLUMNS_PER_THREAD) {
    Real *vector = team.shared.vectors[x.column(m) < sorted ? columns[x.column(m)] : 0];
    UNROLL for (int i = 0; i < Tile::DEPTH; i += Tile::RUN) {
      const auto entries = aligned<Tile::RUN>(vector + x.row(i));
      UNROLLED(k, 0, Tile::RUN) x.at[m][i + k] = failed ? not_a_number() : Scalar(entries.at[k]);
    }
  }
}

DEVICE void solve(const Team &team, const Arguments &args, Index matrix) {
  const int j = team.column, order = matrix < args.count ? team.n : 0;
  Tile a(team);
  Scalar last;
  load(args, matrix, order, a, last);
  const int largest = normalise(team, a, last);
  tridiagonalise(team, a, last, [](int, Scalar) {});
  Real value = real(last);
  const bool stalled = team.largest(!divide_and_conquer(team, value, SharedVectors<Team, CHUNK>()));
  const int code = !is_finite_magnitude(largest) ? NOT_FINITE : stalled ? NO_CONVERGENCE : 0;
  const int rank = rank_of(team, value);
  if (j < order && team.is_leader()) {
    value *= power_of_two(exponent_of(largest));
    args.w(matrix, code ? j : rank) = code ? not_a_number<Real>() : value;
    if (j == 0) args.status.report(matrix, code);
  }

  if constexpr (VECTORS) {
    fetch_sorted(team, rank, code, a);
    transform_back(team, a);
    a.each_within(args.v, matrix, order, [](Scalar x, Scalar &place) { place = x; });
  }
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) eigh_per_team(const Arguments args) {
  Team team(args.n);
  Team::each_job(args.count, BLOCK_THREADS / TEAM, [&](Index matrix) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    solve(team, args, matrix);
  });
}
