// Up to MOST_STEPS reflectors in a group's shared memory, and their action on a tile.
//
// A reflector is kept with its leading zeros and its 1 written out, so that applying it needs no
// test of rows. A thread reads its own rows of it once, 16 bytes at a time, for all its columns.
//
// Registers cannot be indexed at run time, and unrolling every step would take too long to compile.
// So steps come in stages of STAGE_STEPS: a loop that leaves out the rows and columns of the tile
// that earlier stages finished.

#include "householder/grid.cuh"
#include "include/run.cuh"

constexpr int TILE_PACKETS = TILE_ROWS / PACKET;
static_assert(TILE_ROWS % PACKET == 0);

// The packets of a column's threads are interleaved.
DEVICE Scalar &entry(Packet *packets, unsigned i) {
  return packets[i / PACKET * GRID_ROWS].at[i % PACKET];
}

// Reflector j belongs to column j, so to column j / GRID_COLS of a tile: its band. A band does not
// keep the packets above its first diagonal element. One spare packet staggers the banks.
constexpr int BANDS = (MOST_STEPS + GRID_COLS - 1) / GRID_COLS;
DEVICE constexpr int first_packet(int band) { return band * GRID_COLS / GRID_ROWS / PACKET; }
DEVICE constexpr int packets_each(int band) {
  return (TILE_PACKETS - first_packet(band)) * GRID_ROWS + 1;
}
DEVICE constexpr int packets_before(int band) {
  int packets = 0;
  for (int b = 0; b < band; ++b)
    packets += packets_each(b) * smaller(GRID_COLS, MOST_STEPS - b * GRID_COLS);
  return packets;
}

constexpr int STAGES = (MOST_STEPS + STAGE_STEPS - 1) / STAGE_STEPS;
static_assert(GRID_COLS % STAGE_STEPS == 0);

template <int INDEX> struct Stage {
  static constexpr int FIRST_STEP = INDEX * STAGE_STEPS;
  static constexpr int BAND = FIRST_STEP / GRID_COLS;
  // The rows of a tile that the stage's diagonal elements may lie in.
  static constexpr int FIRST_ROW = FIRST_STEP / GRID_ROWS;
  static constexpr int LAST_ROW = (FIRST_STEP + STAGE_STEPS - 1) / GRID_ROWS;
};

// Calls step(stage, j) for each j below `steps`, rising or falling.
template <bool IS_RISING, int DONE = 0, class Step> DEVICE void each_step(int steps, Step step) {
  if constexpr (DONE < STAGES) {
    using Now = Stage<IS_RISING ? DONE : STAGES - 1 - DONE>;
    const int end = smaller(steps, Now::FIRST_STEP + STAGE_STEPS);
#pragma unroll 1
    for (int j = IS_RISING ? Now::FIRST_STEP : end - 1; IS_RISING ? j < end : j >= Now::FIRST_STEP;
         j += IS_RISING ? 1 : -1)
      step(Now{}, j);
    each_step<IS_RISING, DONE + 1>(steps, step);
  }
}

// Calls visit(stage, j) for the reflector j of each band that belongs to this thread's column, if
// it is among the first `steps`. The stage is the band's first.
template <int BAND = 0, class Visit>
DEVICE void each_own(const Grid &grid, int steps, Visit visit) {
  if constexpr (BAND < BANDS) {
    const int j = grid.col_of(BAND);
    if (j < steps) visit(Stage<BAND * GRID_COLS / STAGE_STEPS>{}, j);
    each_own<BAND + 1>(grid, steps, visit);
  }
}

struct Reflectors {
  Packet packets[packets_before(BANDS)];
  Scalar tau[MOST_STEPS];
  Real beta[MOST_STEPS];

  static DEVICE Reflectors &of(const Grid &grid) {
    static_assert(sizeof(Reflectors) <= GROUP_BYTES);
    return *reinterpret_cast<Reflectors *>(grid.shared);
  }

  // This thread's rows of reflector j, as if no packets were left out.
  template <int BAND> DEVICE Packet *rows(const Grid &grid, int j) {
    constexpr int START = packets_before(BAND) - first_packet(BAND) * GRID_ROWS;
    return packets + START + (j - BAND * GRID_COLS) * packets_each(BAND) + grid.row;
  }
};

// Multiplies the tile's columns from FIRST_COL on by reflector j, or by its adjoint. A thread whose
// column FIRST_COL is finished says so.
template <bool IS_ADJOINT, int FIRST_COL, class Now, int COLS>
DEVICE void reflect(const Grid &grid, Now, int j, Scalar (&tile)[TILE_ROWS][COLS],
                    bool is_finished = false) {
  constexpr int SUMS = COLS - FIRST_COL > 2 ? 1 : 2;  // enough independent sums to fill a pipeline
  Reflectors &reflectors = Reflectors::of(grid);
  Scalar v[TILE_ROWS], w[COLS], sums[COLS][SUMS] = {};
  read_share<GRID_ROWS, Now::FIRST_ROW>(reflectors.rows<Now::BAND>(grid, j), v);
  const Scalar tau = conj_if(IS_ADJOINT, reflectors.tau[j]);
#pragma unroll
  for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i)
#pragma unroll
    for (int c = FIRST_COL; c < COLS; ++c)
      sums[c][i % SUMS] = mul_add(conj(v[i]), tile[i][c], sums[c][i % SUMS]);
#pragma unroll
  for (int c = FIRST_COL; c < COLS; ++c)
    w[c] = -tau * column_sum(SUMS == 1 ? sums[c][0] : sums[c][0] + sums[c][SUMS - 1]);
#pragma unroll
  for (int c = FIRST_COL; c < COLS; ++c) {
    if (c == FIRST_COL && is_finished) continue;
#pragma unroll
    for (int i = Now::FIRST_ROW; i < TILE_ROWS; ++i) tile[i][c] = mul_add(v[i], w[c], tile[i][c]);
  }
}

// The tile becomes Q times itself, or Q^H times itself. It takes no barrier.
template <bool IS_ADJOINT, int COLS>
DEVICE void multiply_by_q(const Grid &grid, int steps, Scalar (&tile)[TILE_ROWS][COLS]) {
  each_step<IS_ADJOINT>(steps,
                        [&](auto now, int j) { reflect<IS_ADJOINT, 0>(grid, now, j, tile); });
}

// The tile becomes Q's leading columns. Going backwards, a reflector finds the columns before its
// own still those of the identity, on which it has no effect.
template <int COLS> DEVICE void form_q(const Grid &grid, int steps, Scalar (&q)[TILE_ROWS][COLS]) {
#pragma unroll
  for (int e = 0; e < TILE_ROWS * COLS; ++e)
    q[e / COLS][e % COLS] = Real(grid.is_on_diagonal(e / COLS, e % COLS));
  each_step<false>(steps, [&](auto now, int j) { reflect<false, now.BAND>(grid, now, j, q); });
}

// Takes the reflectors, or their conjugates, from LAPACK's packing. It ends with a barrier.
DEVICE void load_reflectors(const Grid &grid, const Window<const Scalar> &h,
                            const Window<const Scalar> &tau, bool conjugate) {
  Reflectors &reflectors = Reflectors::of(grid);
  Scalar v[BANDS][TILE_ROWS], taus[BANDS];
#pragma unroll
  for (int band = 0; band < BANDS; ++band) {
    const int j = grid.col_of(band);
    taus[band] = grid.is_present && j < h.cols ? tau.data[j * tau.row_stride] : 0;
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) v[band][i] = Real(grid.is_on_diagonal(i, band));
  }
  grid.each_element<TILE_ROWS, BANDS>(h, [&](int i, int band, const Scalar &x) {
    if (grid.is_below_diagonal(i, band)) v[band][i] = x;
  });
  each_own(grid, h.cols, [&](auto now, int j) {
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) v[now.BAND][i] = conj_if(conjugate, v[now.BAND][i]);
    write_share<GRID_ROWS, now.FIRST_ROW>(reflectors.rows<now.BAND>(grid, j), v[now.BAND]);
    if (grid.row == 0) reflectors.tau[j] = conj_if(conjugate, taus[now.BAND]);
  });
  grid.sync();
}
