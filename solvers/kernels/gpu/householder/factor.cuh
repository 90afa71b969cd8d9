// Householder QR of a matrix that a group holds in its registers.
//
// In each step the threads that own the pivot column make its reflector and put it in shared
// memory. After a barrier, all apply it to their own columns. No reflector is ever overwritten, so
// that barrier is the only one.

#pragma once
#include "householder/reflectors.cuh"
#include "include/reflector.cuh"
#include "include/underflow.cuh"

namespace householder {

// The slow path, for a column whose tail is zero or whose squares leave the range. The tail waits
// in shared memory, where it becomes the reflector. The loops are not unrolled, as every stage has
// a copy of them. A thread that only keeps step with its wave passes no packets.
template <class Grid>
DEVICE Reflector reflector_by_scaling(Scalar alpha, Packet *tail, int packets) {
  const auto each_entry = [&](auto visit) {
    NO_UNROLL for (unsigned i = 0; i < packets * PACKET; ++i) visit(packet_entry<Grid>(tail, i));
  };
  int largest = magnitude(alpha), has_tail = 0;
  each_entry([&](Scalar x) {
    largest = larger(largest, magnitude(x));
    has_tail |= x != Scalar(0);
  });
  const int exponent = exponent_of(Grid::column_max(largest));
  Real squares = 0;
  each_entry([&](Scalar &x) { x *= power_of_two(-exponent), squares += abs_squared(x); });
  squares = Grid::column_sum(squares);
  const Reflector h = make_reflector(alpha, squares, Grid::column_max(has_tail), exponent);
  each_entry([&](Scalar &x) { x *= h.scale; });
  return h;
}

// Puts reflector j in shared memory. The whole wave goes through this, but only the owners of
// column j keep what they find.
template <class Now, class Grid, class Tile>
DEVICE void eliminate(const Grid &grid, Now, int j, const Tile &a) {
  Scalar alpha = a[Now::FIRST_ROW][Now::BAND], v[Grid::TILE_ROWS] = {};
  Real sums[2] = {};
  UNROLLED(i, Now::FIRST_ROW, Grid::TILE_ROWS) {
    const bool is_tail = i > Now::LAST_ROW || i * Grid::ROWS > j - grid.row;
    v[i] = is_tail ? a[i][Now::BAND] : 0;
    alpha = is_tail ? alpha : a[i][Now::BAND];
    sums[i % 2] = real(mul_add(conj(v[i]), v[i], Scalar(sums[i % 2])));
  }
  alpha = grid.from_row(alpha, j);
  const Real squares = Grid::column_sum(sums[0] + sums[1]);
  const bool is_owner = grid.col_of(Now::BAND) == j;
  const bool needs_scaling = is_owner & !is_well_scaled(alpha, squares);
  const bool is_rare = any_lane(needs_scaling);

  Reflector h = make_reflector(alpha, squares);
  const Scalar scale = needs_scaling ? 1 : h.scale;
  UNROLLED(i, Now::FIRST_ROW, Grid::TILE_ROWS) v[i] *= scale;
  auto &reflectors = reflectors_of(grid);
  Packet *packets = reflectors.rows(grid, Now{}, j);
  if (is_owner) write_share<Grid::ROWS, Now::FIRST_ROW>(packets, v);
  if (is_rare) {
    constexpr int FIRST = Now::FIRST_ROW / PACKET;
    const int count = needs_scaling ? Grid::TILE_ROWS / PACKET - FIRST : 0;
    const Reflector scaled = reflector_by_scaling<Grid>(alpha, packets + FIRST * Grid::ROWS, count);
    if (needs_scaling) h = scaled;
  }
  if (is_owner & (unsigned(j) % Grid::ROWS == grid.row)) {
    packet_entry<Grid>(packets, unsigned(j) / Grid::ROWS) = 1;
    reflectors.tau[j] = h.tau, reflectors.beta[j] = h.beta;
  }
}

// Eliminates the first `steps` columns, which get R on and above the diagonal and nothing of use
// below. Any further columns are multiplied by Q^H. The reflectors, tau and beta (R's diagonal)
// stay in shared memory, where any thread may read them at once.
template <class Grid, class Tile> DEVICE void factor(const Grid &grid, int steps, Tile &a) {
  static_assert(Grid::BANDS <= Grid::TILE_COLS);
  each_step<Grid, true>(steps, [&](auto now, int j) {
    if (Grid::WAVES == 1 || any_lane(grid.col_of(now.BAND) == j))
      eliminate(grid, now, j, a);
    grid.sync();
    reflect<true, now.BAND>(grid, now, j, a, grid.col_of(now.BAND) <= j);
  });
  UNROLLED(band, 0, Grid::BANDS) {
    const bool is_eliminated = grid.col_of(band) < steps;
    const Real beta = reflectors_of(grid).beta[is_eliminated ? grid.col_of(band) : 0];
    UNROLLED(i, 0, Grid::TILE_ROWS)
      a[i][band] = is_eliminated & grid.is_on_diagonal(i, band) ? beta : a[i][band];
  }
}

// Scales up those of the first `steps` columns that are near underflow, and returns their bands.
// The diagonal is nearly always enough to show that there are none.
template <class Grid, class Tile>
DEVICE ColumnMask scale_up_tile(const Grid &grid, int steps, Tile &a) {
  // Without a branch here, NVRTC waits for the diagonal before it asks for the rest of the tile.
  if (steps == 0) return 0;
  bool is_suspect = false;
  UNROLLED(band, 0, Grid::BANDS)
    UNROLLED(i, 0, Grid::TILE_ROWS)
      is_suspect |= grid.is_on_diagonal(i, band) & (grid.col_of(band) < steps) &
                    is_near_underflow(a[i][band]);
  if (LIKELY(!any_lane(is_suspect))) return 0;
  ColumnMask scaled = 0;
  UNROLLED(band, 0, Grid::BANDS) {
    bool is_plain = grid.col_of(band) >= steps;
    UNROLLED(i, 0, Grid::TILE_ROWS) is_plain |= !is_near_underflow(a[i][band]);
    is_plain = Grid::column_max(is_plain);
    UNROLLED(i, 0, Grid::TILE_ROWS) a[i][band] *= is_plain ? Real(1) : SCALE_UP;
    scaled |= !is_plain << band;
  }
  return scaled;
}

// Like factor(), but accurate for columns near underflow. Their beta stays scaled up.
template <class Grid, class Tile> DEVICE void factor_scaled(const Grid &grid, int steps, Tile &a) {
  const ColumnMask scaled = scale_up_tile(grid, steps, a);
  factor(grid, steps, a);
  if (LIKELY(!any_lane(scaled != 0))) return;
  UNROLLED(band, 0, Grid::BANDS)
    UNROLLED(i, 0, Grid::TILE_ROWS) a[i][band] = unscaled(a[i][band], false, scaled >> band & 1);
}

// Stores tau, and puts the reflectors in the tile. With BELOW_R they are packed as in LAPACK.
template <bool BELOW_R, class Grid, class Tile>
DEVICE void pack_reflectors(const Grid &grid, int steps, Tile &a, const Batch<Scalar> &tau) {
  auto &reflectors = reflectors_of(grid);
  each_own(grid, steps, [&](auto now, int j) {
    Scalar v[Grid::TILE_ROWS];
    read_share<Grid::ROWS, now.FIRST_ROW>(reflectors.rows(grid, now, j), v);
    UNROLLED(i, now.FIRST_ROW, Grid::TILE_ROWS)
      a[i][now.BAND] = !BELOW_R || grid.is_below_diagonal(i, now.BAND) ? v[i] : a[i][now.BAND];
    if (grid.is_present && grid.row == 0) tau(grid.item, j) = reflectors.tau[j];
  });
}

// R has no more rows than Q has columns, and those fit in the tiles.
template <class Grid>
constexpr int R_TILE_ROWS = smaller(Grid::TILE_ROWS, (Grid::HELD_COLS - 1) / Grid::ROWS + 1);

// Stores what factor() left in the tile, with zeros below the diagonal.
template <class Grid, class Tile>
DEVICE void store_r(const Grid &grid, const Window<Scalar> &to, const Tile &tile) {
  grid.template each_element<R_TILE_ROWS<Grid>>(
      to, [&](int i, int c, Scalar &r) { r = grid.is_below_diagonal(i, c) ? 0 : tile[i][c]; });
}

}  // namespace householder
