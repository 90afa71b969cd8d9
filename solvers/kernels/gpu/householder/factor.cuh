// Householder QR of a matrix that a group holds in its registers.
//
// In each step the threads that own the pivot column make its reflector and put it in shared
// memory. After a barrier, all apply it to their own columns. No reflector is ever overwritten, so
// that barrier is the only one.

#include "householder/reflector.cuh"
#include "householder/reflectors.cuh"
#include "include/faint.cuh"

// The rare way, for a column whose tail is zero or whose squares leave the range. The tail waits in
// shared memory, where it becomes the reflector. The loops stay rolled: every stage has a copy.
// A thread that only keeps step with its wave passes no packets.
DEVICE Reflector reflector_by_scaling(Scalar alpha, Packet *tail, int packets) {
  const auto each_entry = [&](auto visit) {
#pragma unroll 1
    for (unsigned i = 0; i < packets * PACKET; ++i) visit(entry(tail, i));
  };
  int largest = magnitude(alpha), has_tail = 0;
  each_entry([&](Scalar x) {
    largest = larger(largest, magnitude(x));
    has_tail |= x != Scalar(0);
  });
  const int exponent = exponent_of(column_max(largest));
  Real squares = 0;
  each_entry([&](Scalar &x) { x *= power_of_two(-exponent), squares += abs_squared(x); });
  const Reflector h = make_reflector(alpha, column_sum(squares), column_max(has_tail), exponent);
  each_entry([&](Scalar &x) { x *= h.scale; });
  return h;
}

// Puts reflector j in shared memory. The whole wave goes through this, but only the owners of
// column j keep what they find.
template <class Now, int COLS>
DEVICE void eliminate(const Grid &grid, Now, int j, const Scalar (&a)[TILE_ROWS][COLS]) {
  Scalar alpha = a[Now::FIRST_ROW][Now::BAND], v[TILE_ROWS] = {};
  Real sums[2] = {};
#pragma unroll
  for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i) {
    const bool is_tail = i > Now::LAST_ROW || i * GRID_ROWS > j - grid.row;
    v[i] = is_tail ? a[i][Now::BAND] : 0;
    alpha = is_tail ? alpha : a[i][Now::BAND];
    sums[i % 2] = real(mul_add(conj(v[i]), v[i], Scalar(sums[i % 2])));
  }
  alpha = grid.from_row(alpha, j);
  const Real squares = column_sum(sums[0] + sums[1]);
  const bool is_owner = grid.col_of(Now::BAND) == j;
  const bool needs_scaling = is_owner & !is_well_scaled(alpha, squares);
  const bool is_rare = any_lane(needs_scaling);

  Reflector h = make_reflector(alpha, squares);
  const Scalar scale = needs_scaling ? 1 : h.scale;
#pragma unroll
  for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i) v[i] *= scale;
  Reflectors &reflectors = Reflectors::of(grid);
  Packet *packets = reflectors.rows<Now::BAND>(grid, j);
  if (is_owner) write_share<GRID_ROWS, Now::FIRST_ROW>(packets, v);
  if (is_rare) {
    constexpr int FIRST = Now::FIRST_ROW / PACKET;
    const Reflector scaled = reflector_by_scaling(alpha, packets + FIRST * GRID_ROWS,
                                                  needs_scaling ? TILE_PACKETS - FIRST : 0);
    if (needs_scaling) h = scaled;
  }
  if (is_owner & (unsigned(j) % GRID_ROWS == grid.row)) {
    entry(packets, unsigned(j) / GRID_ROWS) = 1;
    reflectors.tau[j] = h.tau, reflectors.beta[j] = h.beta;
  }
}

// Eliminates the first `steps` columns, which get R on and above the diagonal and nothing of use
// below. Any further columns are multiplied by Q^H, each on its own. The reflectors, tau and beta
// (R's diagonal) stay in shared memory, where any thread may read them at once.
template <int COLS> DEVICE void factor(const Grid &grid, int steps, Scalar (&a)[TILE_ROWS][COLS]) {
  static_assert(BANDS <= COLS && MOST_STEPS <= TILE_ROWS * GRID_ROWS);
  each_step<true>(steps, [&](auto now, int j) {
    if (GROUP_THREADS <= LANES || any_lane(grid.col_of(now.BAND) == j))
      eliminate(grid, now, j, a);
    grid.sync();
    reflect<true, now.BAND>(grid, now, j, a, grid.col_of(now.BAND) <= j);
  });
#pragma unroll
  for (int band = 0; band < BANDS; ++band) {
    const bool is_eliminated = grid.col_of(band) < steps;
    const Real beta = Reflectors::of(grid).beta[is_eliminated ? grid.col_of(band) : 0];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i)
      a[i][band] = is_eliminated & grid.is_on_diagonal(i, band) ? beta : a[i][band];
  }
}

// Lifts the faint ones among the first `steps` columns, with a bit for each band. The diagonal is
// nearly always enough to show that there are none.
DEVICE Lifted lift_columns(const Grid &grid, int steps, Scalar (&a)[TILE_ROWS][TILE_COLS]) {
  // Without a branch here, NVRTC waits for the diagonal before it asks for the rest of the tile.
  if (steps == 0) return 0;
  bool is_suspect = false;
#pragma unroll
  for (int band = 0; band < BANDS; ++band)
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i)
      is_suspect |=
          grid.is_on_diagonal(i, band) & (grid.col_of(band) < steps) & is_faint(a[i][band]);
  if (__builtin_expect(!any_lane(is_suspect), true)) return 0;
  Lifted lifted = 0;
#pragma unroll
  for (int band = 0; band < BANDS; ++band) {
    bool is_plain = grid.col_of(band) >= steps;
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) is_plain |= !is_faint(a[i][band]);
    is_plain = column_max(is_plain);
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) a[i][band] *= is_plain ? Real(1) : LIFT;
    lifted |= !is_plain << band;
  }
  return lifted;
}

// factor(), but underflow does not spoil the reflector of a faint column. Its beta stays lifted.
DEVICE void factor_lifted(const Grid &grid, int steps, Scalar (&a)[TILE_ROWS][TILE_COLS]) {
  const Lifted lifted = lift_columns(grid, steps, a);
  factor(grid, steps, a);
  if (__builtin_expect(!any_lane(lifted != 0), true)) return;
#pragma unroll
  for (int band = 0; band < BANDS; ++band)
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i)
      a[i][band] = restored(a[i][band], false, lifted >> band & 1);
}

// R has no more rows than Q has columns, and those fit in the tiles.
constexpr int R_TILE_ROWS = smaller(TILE_ROWS, (GROUP_COLS - 1) / GRID_ROWS + 1);

// What factor() left in the tile, with zeros below the diagonal.
DEVICE void store_r(const Grid &grid, const Window<Scalar> &to,
                    const Scalar (&tile)[TILE_ROWS][TILE_COLS]) {
  grid.each_element<R_TILE_ROWS, TILE_COLS>(
      to, [&](int i, int c, Scalar &r) { r = grid.is_below_diagonal(i, c) ? 0 : tile[i][c]; });
}
