// A function of a Hermitian matrix of any order n up to N, for N from 8 to 128.
//
// A team owns a matrix, and finds its eigenvectors as in eigh_per_team.cu. They are stored only if
// `v` is given. They then take the place of the workspace's vectors and reflectors, and the
// registers sum their weighted outer products. One triangle of that sum makes the whole result.

#include "eigen/function.cuh"
#include "eigen/solver.cuh"
#include "eigen/square.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;

struct Arguments {
  Batch<const Scalar> a;
  Batch<Scalar> x;
  Batch<Real> w;
  Batch<Scalar> v;
  Status status;
  Index count, n, conjugate;
  ScalarFunction f;
};

// Leaves the function's values in the workspace, in the order of their ranks.
DEVICE void apply_function(const Team &team, const ScalarFunction &f, Eigenvalue &own) {
  Real *values = team.shared.order.value;
  const bool has_value = team.column < team.n && own.code == 0;
  team.sync();
  if (has_value && team.is_leader()) values[own.rank] = own.value;
  team.sync();
  const Real value = has_value ? f(own.value, values[team.n - 1]) : 0;
  if (team.largest(!is_finite(value))) own.code = OUTSIDE_DOMAIN;
  if (has_value && team.is_leader()) values[own.rank] = value;
}

DEVICE void solve(const Team &team, const Arguments &args, Index matrix) {
  const int order = matrix < args.count ? team.n : 0;
  Tile a(team);
  Scalar last;
  load({args.a, args.n, args.conjugate != 0}, matrix, order, a, last);
  Eigenvalue own = find_eigenvalues<CHUNK>(team, a, last);
  apply_function(team, args.f, own);
  own.store(team, order, args.w, args.status, matrix);
  find_eigenvectors(team, own, a);
  if (args.v) store(a, args.v, matrix, order);

  const auto square = SharedSquare<Team>::in_workspace(team);
  square.take(a);
  square.sum_outer_products(team.shared.order.value, a);
  square.take(a);
  square.store_hermitian(args.x, matrix, order,
                         [&](Scalar x) { return own.code ? not_a_number() : x; });
  team.sync();
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) funm_per_team(const Arguments args) {
  Team team(args.n);
  Team::each_job(args.count, BLOCK_THREADS / TEAM, [&](Index matrix) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    solve(team, args, matrix);
  });
}
