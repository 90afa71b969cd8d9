// A function of a Hermitian matrix of any order n up to N, for N from 8 to 128.
//
// A team owns a matrix, and finds its eigenvectors as in eigh_per_team.cu. They are stored only if
// `v` is given. They then take the place of the workspace's vectors and reflectors, and the
// registers sum their weighted outer products. One triangle of that sum makes the whole result.

#include "cholesky/moves.cuh"
#include "eigen/function.cuh"
#include "eigen/solver.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;

constexpr int PITCH = N + PACKET;
static_assert(N * PITCH * sizeof(Scalar) <=
              sizeof(Team::Workspace::vectors) + sizeof(Team::Workspace::reflectors));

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
  const int j = team.column, order = matrix < args.count ? team.n : 0;
  Tile a(team);
  Scalar last;
  load({args.a, args.n, args.conjugate}, matrix, order, a, last);
  Eigenvalue own = find_eigenvalues<CHUNK>(team, a, last);
  apply_function(team, args.f, own);
  own.store(team, order, args.w, args.status, matrix);
  find_eigenvectors(team, own, a);
  if (args.v) store(a, args.v, matrix, order);

  const Batch<Scalar> square = {reinterpret_cast<Scalar *>(&team.shared), 0, 1, PITCH};
  const auto share = [&] {
    team.sync();
    a.template store_columns<PITCH>(square.data);
    team.sync();
  };
  INLINED share();
  a.each([](Scalar &x) { x = 0; });
  ROLLED(k, 0, team.n) {
    const Scalar entry = j < team.n ? square(0, j, k) : Scalar(0);
    a.template add_multiple<N>(&square(0, 0, k), conj(entry) * team.shared.order.value[k]);
  }
  INLINED share();
  cholesky::each_entry<Team::Threads>(args.x, order, order, [&](int row, int column) {
    const Scalar x = square(0, larger(row, column), smaller(row, column));
    const Scalar entry = row == column ? Scalar(real(x)) : conj_if(row < column, x);
    args.x(matrix, row, column) = own.code ? not_a_number() : entry;
  });
  team.sync();
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) funm_per_team(const Arguments args) {
  Team team(args.n);
  Team::each_job(args.count, BLOCK_THREADS / TEAM, [&](Index matrix) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    solve(team, args, matrix);
  });
}
