// Up to MOST_STEPS reflectors in a group's shared memory, and their action on a tile.
//
// A reflector is kept with its leading zeros and its 1 written out, so that applying it needs no
// test of rows. A thread reads its own rows of it once, 16 bytes at a time, for all its columns.
//
// Registers cannot be indexed at run time, and unrolling every step would take too long to compile.
// So steps come in stages of STAGE_STEPS: a loop that leaves out the rows and columns of the tile
// that earlier stages finished.

#include "householder/grid.cuh"

constexpr int PACK_ROWS = 16 / sizeof(Scalar);
struct alignas(16) Pack {
  Scalar rows[PACK_ROWS];
};
constexpr int TILE_PACKS = (TILE_ROWS + PACK_ROWS - 1) / PACK_ROWS;

// Reflector j belongs to column j, so to column j / GRID_COLS of a tile: its band. A band does not
// keep the packs above its first diagonal element. One spare pack staggers the banks.
constexpr int BANDS = (MOST_STEPS + GRID_COLS - 1) / GRID_COLS;
DEVICE constexpr int first_pack(int band) { return band * GRID_COLS / GRID_ROWS / PACK_ROWS; }
DEVICE constexpr int packs_each(int band) { return (TILE_PACKS - first_pack(band)) * GRID_ROWS + 1; }
DEVICE constexpr int packs_before(int band) {
  int packs = 0;
  for (int b = 0; b < band; ++b) packs += packs_each(b) * smaller(GRID_COLS, MOST_STEPS - b * GRID_COLS);
  return packs;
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

struct Reflectors {
  Pack packs[packs_before(BANDS)];
  Scalar tau[MOST_STEPS];
  Real beta[MOST_STEPS];

  static DEVICE Reflectors &of(const Grid &grid) {
    static_assert(sizeof(Reflectors) <= GROUP_BYTES);
    return *reinterpret_cast<Reflectors *>(grid.shared);
  }

  // Pack p of this thread's rows of reflector j.
  DEVICE Pack &pack(const Grid &grid, int band, int j, int p) {
    const int start = packs_before(band) + (j - band * GRID_COLS) * packs_each(band);
    return packs[start + grid.row + (p - first_pack(band)) * GRID_ROWS];
  }

  // This thread's rows of reflector j, from row `first` of the tile on.
  DEVICE void read(const Grid &grid, int band, int j, int first, Scalar (&v)[TILE_ROWS]) {
#pragma unroll
    for (int p = 0; p < TILE_PACKS; ++p) {
      if (p < first / PACK_ROWS) continue;
      const Pack from = pack(grid, band, j, p);
#pragma unroll
      for (int i = 0; i < PACK_ROWS; ++i)
        if (p * PACK_ROWS + i < TILE_ROWS) v[p * PACK_ROWS + i] = from.rows[i];
    }
  }

  DEVICE void write(const Grid &grid, int band, int j, int first, const Scalar (&v)[TILE_ROWS]) {
#pragma unroll
    for (int p = 0; p < TILE_PACKS; ++p) {
      if (p < first / PACK_ROWS) continue;
      Pack to = {};
#pragma unroll
      for (int i = 0; i < PACK_ROWS; ++i)
        if (p * PACK_ROWS + i < TILE_ROWS) to.rows[i] = v[p * PACK_ROWS + i];
      pack(grid, band, j, p) = to;
    }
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
  reflectors.read(grid, Now::BAND, j, Now::FIRST_ROW, v);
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
  each_step<IS_ADJOINT>(steps, [&](auto now, int j) { reflect<IS_ADJOINT, 0>(grid, now, j, tile); });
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
#pragma unroll
  for (int band = 0; band < BANDS; ++band) {
    const int j = grid.col_of(band);
    if (j >= h.cols) break;
#pragma unroll
    for (int i = 0; i < TILE_ROWS; ++i) v[band][i] = conj_if(conjugate, v[band][i]);
    reflectors.write(grid, band, j, first_pack(band) * PACK_ROWS, v[band]);
    if (grid.row == 0) reflectors.tau[j] = conj_if(conjugate, taus[band]);
  }
  grid.sync();
}
