// The reflectors of a grid in its shared memory, and their action on a tile.
//
// A reflector is kept with its leading zeros and its 1 written out, so that applying it needs no
// test of rows. A thread reads its own rows of it once, 16 bytes at a time, for all its columns.
//
// Registers cannot be indexed at run time, and unrolling every step would take too long to compile.
// So steps come in stages. Each is a loop that leaves out the rows and columns of the tile that
// earlier stages finished.

#pragma once
#include "householder/grid.cuh"
#include "include/packet.cuh"

namespace householder {

// The packets of a column's threads are interleaved.
template <class Grid> DEVICE Scalar &packet_entry(Packet *packets, unsigned i) {
  return packets[i / PACKET * Grid::ROWS].at[i % PACKET];
}

// Reflector j belongs to column j, so to column j / Grid::COLS of a tile: its band. A band does not
// keep the packets above its first diagonal element. One spare packet staggers the banks.
template <class Grid> struct Bands {
  static_assert(Grid::TILE_ROWS % PACKET == 0);
  static DEVICE constexpr int skipped(int band) { return band * Grid::COLS / Grid::ROWS / PACKET; }
  static DEVICE constexpr int packets_each(int band) {
    return (Grid::TILE_ROWS / PACKET - skipped(band)) * Grid::ROWS + 1;
  }
  static DEVICE constexpr int packets_before(int band) {
    int packets = 0;
    for (int b = 0; b < band; ++b)
      packets += packets_each(b) * smaller(Grid::COLS, Grid::MOST_STEPS - b * Grid::COLS);
    return packets;
  }
};

// A stage's diagonal should cross few rows of a tile, as each costs tests in every step.
template <class Grid, int INDEX = 0> struct Stage {
  static constexpr int STEPS = smaller(Grid::COLS, 4 * Grid::ROWS), FIRST_STEP = INDEX * STEPS;
  static constexpr int BAND = FIRST_STEP / Grid::COLS;
  // The rows of a tile that the stage's diagonal elements may lie in.
  static constexpr int FIRST_ROW = FIRST_STEP / Grid::ROWS;
  static constexpr int LAST_ROW = (FIRST_STEP + STEPS - 1) / Grid::ROWS;
};

// Calls step(stage, j) for each j below `steps`, rising or falling.
template <class Grid, bool IS_RISING, int DONE = 0, class Step>
DEVICE void each_step(int steps, Step step) {
  constexpr int STAGES = (Grid::MOST_STEPS - 1) / Stage<Grid>::STEPS + 1;
  if constexpr (DONE < STAGES) {
    using Now = Stage<Grid, IS_RISING ? DONE : STAGES - 1 - DONE>;
    constexpr int FIRST = Now::FIRST_STEP, NEXT = IS_RISING ? 1 : -1;
    const int end = smaller(steps, FIRST + Now::STEPS);
    NO_UNROLL for (int j = IS_RISING ? FIRST : end - 1; IS_RISING ? j < end : j >= FIRST; j += NEXT)
      step(Now{}, j);
    each_step<Grid, IS_RISING, DONE + 1>(steps, step);
  }
}

// Calls visit(stage, j) for the reflector j of each band that belongs to this thread's column, if
// it is among the first `steps`. The stage is the band's first.
template <int BAND = 0, class Visit, class Grid>
DEVICE void each_own(const Grid &grid, int steps, Visit visit) {
  if constexpr (BAND < Grid::BANDS) {
    const int j = grid.col_of(BAND);
    if (j < steps) visit(Stage<Grid, BAND * Grid::COLS / Stage<Grid>::STEPS>{}, j);
    each_own<BAND + 1>(grid, steps, visit);
  }
}

template <class Grid> struct Reflectors {
  using Layout = Bands<Grid>;
  Packet packets[Layout::packets_before(Grid::BANDS)];
  Scalar tau[Grid::MOST_STEPS];
  Real beta[Grid::MOST_STEPS];

  // This thread's rows of reflector j, as if no packets were left out.
  template <class Now> DEVICE Packet *rows(const Grid &grid, Now, int j) {
    constexpr int BAND = Now::BAND;
    constexpr int START = Layout::packets_before(BAND) - Layout::skipped(BAND) * Grid::ROWS;
    return packets + START + (j - BAND * Grid::COLS) * Layout::packets_each(BAND) + grid.row;
  }
};
template <class Grid> DEVICE Reflectors<Grid> &reflectors_of(const Grid &) {
  static_assert(sizeof(Reflectors<Grid>) <= Grid::BYTES);
  return Grid::template workspace<Reflectors<Grid>>(Grid::BYTES);
}

// Multiplies the tile's columns from FIRST_COL on by reflector j, or by its adjoint. A thread whose
// column FIRST_COL is finished says so.
template <bool IS_ADJOINT, int FIRST_COL, class Now, class Grid, class Tile>
DEVICE void reflect(const Grid &grid, Now, int j, Tile &tile, bool is_finished = false) {
  constexpr int ROWS = Grid::TILE_ROWS, COLS = Grid::TILE_COLS;
  constexpr int SUMS = COLS - FIRST_COL > 2 ? 1 : 2;  // enough independent sums to fill a pipeline
  auto &reflectors = reflectors_of(grid);
  Scalar v[ROWS], w[COLS], sums[COLS][SUMS] = {};
  read_share<Grid::ROWS, Now::FIRST_ROW>(reflectors.rows(grid, Now{}, j), v);
  const Scalar tau = conj_if(IS_ADJOINT, reflectors.tau[j]);
  UNROLLED(i, Now::FIRST_ROW, ROWS)
    UNROLLED(c, FIRST_COL, COLS)
      sums[c][i % SUMS] = mul_add(conj(v[i]), tile[i][c], sums[c][i % SUMS]);
  UNROLLED(c, FIRST_COL, COLS)
    w[c] = -tau * Grid::column_sum(SUMS == 1 ? sums[c][0] : sums[c][0] + sums[c][SUMS - 1]);
  UNROLLED(c, FIRST_COL, COLS) {
    if (c == FIRST_COL && is_finished) continue;
    UNROLLED(i, Now::FIRST_ROW, ROWS) tile[i][c] = mul_add(v[i], w[c], tile[i][c]);
  }
}

// The tile becomes Q times itself, or Q^H times itself. It takes no barrier.
template <bool IS_ADJOINT, class Grid, class Tile>
DEVICE void multiply_by_q(const Grid &grid, int steps, Tile &tile) {
  const auto step = [&](auto now, int j) { reflect<IS_ADJOINT, 0>(grid, now, j, tile); };
  each_step<Grid, IS_ADJOINT>(steps, step);
}

// The tile becomes Q's leading columns. Going backwards, a reflector finds the columns before its
// own still those of the identity, on which it has no effect.
template <class Grid, class Tile> DEVICE void form_q(const Grid &grid, int steps, Tile &q) {
  constexpr int COLS = Grid::TILE_COLS;
  UNROLLED(e, 0, Grid::TILE_ROWS * COLS)
    q[e / COLS][e % COLS] = Real(grid.is_on_diagonal(e / COLS, e % COLS));
  const auto step = [&](auto now, int j) { reflect<false, now.BAND>(grid, now, j, q); };
  each_step<Grid, false>(steps, step);
}

// Takes the reflectors, or their conjugates, from LAPACK's packing. It ends with a barrier.
template <class Grid>
DEVICE void load_reflectors(const Grid &grid, const Window<const Scalar> &h,
                            const Window<const Scalar> &tau, bool conjugate) {
  constexpr int ROWS = Grid::TILE_ROWS, BANDS = Grid::BANDS;
  auto &reflectors = reflectors_of(grid);
  Scalar v[BANDS][ROWS], taus[BANDS];
  UNROLLED(band, 0, BANDS) {
    const int j = grid.col_of(band);
    taus[band] = grid.is_present && j < h.cols ? tau.data[j * tau.row_stride] : 0;
    UNROLLED(i, 0, ROWS) v[band][i] = Real(grid.is_on_diagonal(i, band));
  }
  grid.template each_element<ROWS, BANDS>(h, [&](int i, int band, const Scalar &x) {
    if (grid.is_below_diagonal(i, band)) v[band][i] = x;
  });
  each_own(grid, h.cols, [&](auto now, int j) {
    UNROLLED(i, 0, ROWS) v[now.BAND][i] = conj_if(conjugate, v[now.BAND][i]);
    write_share<Grid::ROWS, now.FIRST_ROW>(reflectors.rows(grid, now, j), v[now.BAND]);
    if (grid.row == 0) reflectors.tau[j] = conj_if(conjugate, taus[now.BAND]);
  });
  grid.sync();
}

}  // namespace householder
