// The SVD of a tall matrix of up to N columns, and what is made of it.
//
// A grid of threads factors the matrix as in qr_per_group.cu. The first of them then act as a team
// on R, whose left result takes its place, and the grid multiplies that by Q. Shared memory holds
// the reflectors, R, and a workspace for each team in the grid's first wave.

#include "householder/factor.cuh"
#include "singular/solver.cuh"

using namespace singular;
using Grid = householder::ThreadGrid<GRID_ROWS, GRID_COLS, TILE_ROWS, TILE_COLS, MOST_STEPS,
                                     GROUP_BYTES, HAS_UNIT_STRIDE>;
using Coord = eigen::ThreadCoord<TEAM, PARTS>;
using Team = eigen::ColumnTeam<Coord, N, STAGES, VECTORS, WORKSPACE_BYTES>;
using Tile = eigen::RegisterTile<Team, N, COLUMNS_PER_THREAD, STAGES>;
using householder::window;

constexpr int PITCH = N + 1;

struct Spare {
  Workspace<KIND, Team> teams[Grid::WIDTH / TEAM];
  Scalar square[N * PITCH];
  int partials[Grid::WAVES];
};
static_assert(sizeof(Spare) <= SPARE_BYTES);

// Brings the largest entry near 1, and returns its magnitude.
DEVICE int load(const Grid &grid, const Arguments &args, Spare &spare, Grid::Tile &a) {
  grid.load(window(args.a, grid.item, args.rows, args.columns), a);
  int largest = 0;
  UNROLLED(i, 0, TILE_ROWS) UNROLLED(c, 0, TILE_COLS) largest = larger(largest, magnitude(a[i][c]));
  largest = Grid::max(largest, spare.partials);
  const Real scale = power_of_two(-exponent_of(largest));
  UNROLLED(i, 0, TILE_ROWS)
    UNROLLED(c, 0, TILE_COLS) a[i][c] = conj_if(args.conjugate, a[i][c]) * scale;
  return largest;
}

// Only the first team has work. The others in its wave keep step with it.
DEVICE void solve_square(const Grid &grid, Arguments args, Spare &spare, int largest) {
  if (Grid::thread_rank() == 0 && !is_finite_magnitude(largest)) spare.square[0] = not_a_number();
  sync_wave();
  args.a = {spare.square, 0, PITCH, 1}, args.left = {spare.square, 0, PITCH, 1};
  args.rows = args.left_columns = args.columns, args.conjugate = false;
  const int index = Grid::thread_rank() / TEAM;
  const Team team(args.columns, spare.teams[index].common);
  Solver<KIND, Team, Tile, CHUNK>{team,      spare.teams[index], args,
                                  grid.item, grid.is_present && index == 0, exponent_of(largest)}();
}

KERNEL(BLOCK_THREADS, LEAST_BLOCKS) svd_by_qr(const Arguments args) {
  char *const memory = &Grid::workspace<char>(GROUP_BYTES);
  Spare &spare = *reinterpret_cast<Spare *>(memory + GROUP_BYTES - SPARE_BYTES);
  const int n = args.columns;
  Grid::run<BLOCK_THREADS>(args.count, [&](const Grid &grid) {
    Grid::Tile tile;
    const int largest = load(grid, args, spare, tile);
    householder::factor(grid, n, tile);
    const householder::Window<Scalar> square = {spare.square, PITCH, 1, n, n};
    householder::store_r(grid, square, tile);
    grid.sync();
    if (Grid::thread_rank() < Grid::WIDTH) INLINED solve_square(grid, args, spare, largest);
    grid.sync();
    if (KIND == VALUES || !args.left) return;

    // Any columns of U past the first n are those of Q.
    const bool has_failed = spare.square[0] != spare.square[0];
    NO_UNROLL for (int first = 0; first < args.left_columns; first += Grid::HELD_COLS) {
      UNROLLED(i, 0, TILE_ROWS) UNROLLED(c, 0, TILE_COLS) {
        const int row = grid.row_of(i), column = first + grid.col_of(c);
        tile[i][c] = has_failed ? not_a_number() : Scalar(row == column && row >= n);
        if (i < householder::R_TILE_ROWS<Grid> && row < n && column < n)
          tile[i][c] = spare.square[row * PITCH + column];
      }
      householder::multiply_by_q<false>(grid, n, tile);
      grid.store(window(args.left, grid.item, args.rows, args.left_columns, first), tile);
    }
  });
}
