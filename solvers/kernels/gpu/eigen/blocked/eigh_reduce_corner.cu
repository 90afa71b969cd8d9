// Finishes what eigh_reduce began: the leading N x N corner, or all of a smaller matrix.
//
// A block owns a matrix, and holds its corner in registers as eigh_per_team does, with one
// reflector in shared memory. A step takes a quarter of the time of one through global memory.

#include "eigen/blocked/tiles.cuh"
#include "eigen/tridiagonal.cuh"

using namespace eigen;
using Team = ColumnTeam<ThreadCoord<TEAM, PARTS>, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;

struct Arguments {
  Batch<Scalar> tiles, reflectors;
  Batch<Real> tridiagonal;
  Index count, order, width;  // the last is the room in a row of the reflectors
};

DEVICE void reduce_corner(const Team &team, const Arguments &args, Index matrix) {
  const TiledMatrix tiles = {&args.tiles(matrix)};
  const auto read = [&](int i, int j) {
    const int row = larger(i, j);
    return row < team.n ? conj_if(i < j, tiles.at(row, smaller(i, j))) : Scalar(0);
  };
  const int j = team.column;
  Tile a(team);
  UNROLLED(m, 0, COLUMNS_PER_THREAD)
    UNROLLED(i, 0, Tile::DEPTH) a.at[m][i] = read(a.row(i), a.column(m));
  Scalar last = read(team.n - 1, j);

  Scalar *place = &args.reflectors(matrix, team.n - 1, j);  // A step fills a row, from the last.
  const bool records = args.reflectors && team.is_leader() && j < args.width;
  tridiagonalise(team, a, last, [&](int, Scalar v) {
    if (records) *place = v;
    place -= args.reflectors.row_stride;
  });
  team.sync();
  if (!team.is_leader() || j >= team.n) return;
  args.tridiagonal(matrix, 0, j) = real(last);
  if (j == team.n - 1) return;
  args.tridiagonal(matrix, 1, j) = team.shared.subdiagonal[j];
  if (records) *place = team.shared.tau[j];
}

KERNEL(TEAM, LEAST_BLOCKS) eigh_reduce_corner(const Arguments args) {
  const Team team(args.order);
  GRID_STRIDE(matrix, args.count) reduce_corner(team, args, matrix);
}
