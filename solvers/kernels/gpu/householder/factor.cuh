// Householder QR of a matrix that a group holds in its registers.
//
// In each step the threads that own the pivot column make its reflector and put it in shared memory.
// After one barrier, all apply it to their own columns. No reflector is ever overwritten, so that
// barrier is the only one.

#include "householder/reflector.cuh"
#include "householder/reflectors.cuh"

template <int FIRST_ROW> DEVICE Real sum_of_squares(const Scalar (&x)[TILE_ROWS]) {
  Real sums[2] = {};
#pragma unroll
  for (int i = FIRST_ROW; i < TILE_ROWS; ++i)
    sums[i % 2] = real(mul_add(conj(x[i]), x[i], Scalar(sums[i % 2])));
  return column_sum(sums[0] + sums[1]);
}

// The reflector of a column with `tail` below `alpha`. The tail may be left rescaled to suit it.
template <int FIRST_ROW>
DEVICE Reflector reflector_of(Scalar alpha, Scalar (&tail)[TILE_ROWS], bool is_wanted) {
  const Real squares = sum_of_squares<FIRST_ROW>(tail);
  const bool needs_scaling = is_wanted & !is_well_scaled(alpha, squares);
  Reflector h = make_reflector(alpha, squares);
  if (!any_lane(needs_scaling)) return h;

  int largest = magnitude(alpha), has_tail = 0;
#pragma unroll
  for (int i = FIRST_ROW; i < TILE_ROWS; ++i)
    largest = larger(largest, magnitude(tail[i])), has_tail |= tail[i] != Scalar(0);
  largest = column_max(largest), has_tail = column_max(has_tail);
  // The wave's other matrices must come out as if this one were not there.
  const int exponent = needs_scaling ? exponent_of(largest) : 0;
#pragma unroll
  for (int i = FIRST_ROW; i < TILE_ROWS; ++i) tail[i] *= power_of_two(-exponent);
  const Reflector scaled = make_reflector(alpha, sum_of_squares<FIRST_ROW>(tail), has_tail, exponent);
  return needs_scaling ? scaled : h;
}

// Puts reflector j in shared memory. The whole wave goes through this, but only the owners of
// column j keep what they find.
template <class Now, int COLS>
DEVICE void eliminate(const Grid &grid, Now, int j, Scalar (&a)[TILE_ROWS][COLS]) {
  const bool is_owner = grid.col_of(Now::BAND) == j;
  const int rows_above = j - grid.row;
  Scalar alpha = a[Now::FIRST_ROW][Now::BAND], v[TILE_ROWS] = {};
#pragma unroll
  for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i) {
    const bool is_tail = i > Now::LAST_ROW || i * GRID_ROWS > rows_above;
    v[i] = is_tail ? a[i][Now::BAND] : 0;
    if (!is_tail) alpha = a[i][Now::BAND];
  }
  const Reflector h = reflector_of<Now::FIRST_ROW>(grid.from_row(alpha, j), v, is_owner);
  // What lies below the diagonal is of no more use, so the tail needs no registers of its own.
#pragma unroll
  for (int i = Now::LAST_ROW + 1; i < TILE_ROWS; ++i) a[i][Now::BAND] = v[i];
  if (!is_owner) return;

#pragma unroll
  for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i) {
    v[i] *= h.scale;
    if (i <= Now::LAST_ROW && i * GRID_ROWS == rows_above) v[i] = 1;
  }
  Reflectors &reflectors = Reflectors::of(grid);
  reflectors.write(grid, Now::BAND, j, Now::FIRST_ROW, v);
  if (grid.row == 0) reflectors.tau[j] = h.tau, reflectors.beta[j] = h.beta;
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
    if (grid.col_of(band) >= steps) break;
    const Real beta = Reflectors::of(grid).beta[grid.col_of(band)];
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i)
      if (grid.is_on_diagonal(i, band)) a[i][band] = beta;
  }
}
