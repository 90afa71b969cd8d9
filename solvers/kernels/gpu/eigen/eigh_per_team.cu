// The eigensystem of a Hermitian matrix of any order n up to N, for N from 8 to 128.
//
// A team owns a matrix, and each column is split across PARTS threads. Their registers hold first
// the matrix and finally the eigenvectors. In between, a column's threads find one root of each
// secular equation. Shared memory holds the reflectors and the tridiagonal matrix's eigenvectors.

#include "eigen/solver.cuh"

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

DEVICE void solve(const Team &team, const Arguments &args, Index matrix) {
  const int order = matrix < args.count ? team.n : 0;
  Tile a(team);
  Scalar last;
  load({args.a, args.n, args.conjugate != 0}, matrix, order, a, last);
  const Eigenvalue own = find_eigenvalues<CHUNK>(team, a, last);
  own.store(team, order, args.w, args.status, matrix);
  if constexpr (VECTORS) find_eigenvectors(team, own, a), store(a, args.v, matrix, order);
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) eigh_per_team(const Arguments args) {
  Team team(args.n);
  Team::each_job(args.count, BLOCK_THREADS / TEAM, [&](Index matrix) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    solve(team, args, matrix);
  });
}
