// The SVD of a matrix of any shape up to N x N, for N from 8 to 128, and what is made of it.
//
// A team owns a matrix, as in eigh_per_team.cu, whose workspace it has, and a little more.

#include "singular/solver.cuh"

using namespace singular;
using Coord = eigen::ThreadCoord<TEAM, PARTS>;
using Team = eigen::ColumnTeam<Coord, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = eigen::RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;
static_assert(sizeof(Workspace<KIND, Team>) <= TEAM_BYTES);

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) svd_per_team(const Arguments args) {
  auto &shared = Team::workspace<Workspace<KIND, Team>>(TEAM_BYTES);
  Team team(args.columns, shared.common);
  Team::each_job(args.count, BLOCK_THREADS / TEAM, [&](Index matrix) {
    team.column = recomputed(team.column), team.part = recomputed(team.part);
    Solver<KIND, Team, Tile, CHUNK>{team, shared, args, matrix, matrix < args.count, 0}();
  });
}
