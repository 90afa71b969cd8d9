// A strip of WIDTH columns in the registers of a cluster, as the matrix instruction holds the
// transpose of a result. Its products are in double precision, whatever is stored in memory.
//
// The rows come in tiles of 8, which are dealt out to the cluster's waves in turn, so that all stay
// busy as the factorisation moves down. Lane 4 g + t has rows t and t + 4 of each of its wave's
// tiles, in column g of each group of 8 columns.

#pragma once
#include "include/batch.cuh"
#include "include/cluster.cuh"
#include "include/packet.cuh"
#include "include/range.cuh"

namespace strip_qr {

// An element in memory, whose parts may be floats.
template <class Part> struct alignas(sizeof(Part) << IS_COMPLEX) StoredAs {
  Part parts[1 + IS_COMPLEX];

  StoredAs() = default;
  DEVICE StoredAs(Scalar x) {
    parts[IS_COMPLEX] = imag(x);
    parts[0] = real(x);
  }
  template <class T = Scalar> DEVICE T value() const {
    if constexpr (IS_COMPLEX) return T(parts[0], parts[1]);
    else return parts[0];
  }
};

// A tall matrix may be cut into several `leaves` of so many rows, which then count as matrices.
template <class T>
DEVICE Batch<T> leaf_of(const Batch<T> &x, unsigned leaf, unsigned leaves, int rows) {
  return {&x(leaf / leaves, leaf % leaves * rows), 0, x.row_stride, x.column_stride};
}

constexpr int WIDTH = IS_COMPLEX ? 16 : 32, GROUPS = WIDTH / 8, TILE_SIZE = 8 * WIDTH;

DEVICE int lane_g() { return threadIdx.x / 4 % 8; }
DEVICE int lane_t() { return threadIdx.x % 4; }

// A *packed* strip is its tiles in order. A tile has pairs, of the same place in groups c and
// c + 1. This is where that of column g and row t + 4 e lies, as slot 2 t + e. Lanes read pairs
// down the columns and along the rows, and neither way do they share banks. The place is opaque so
// that constant offsets from it stay sums, which an access adds for nothing.
DEVICE int packed_place(unsigned slot, unsigned g) {
  return opaque(8 * g + (slot ^ (g % 4 * 2 + (g ^ g / 2) % 2)));
}

template <class Part, int BLOCKS_, int WAVES_, int TILES_> struct Strip {
  using Stored = StoredAs<Part>;
  using StoredPair = AlignedArray<Stored, 2>;
  static constexpr int BLOCKS = BLOCKS_, WAVES = WAVES_, TILES = TILES_, SPREAD = BLOCKS * WAVES;
  static_assert(WAVES >= GROUPS, "a wave may have only one tile of a diagonal block");

  Scalar at[TILES][GROUPS][2];
  const int rows;
  int first_tile;

  // It holds the rows from `top` on, which is a multiple of 8.
  DEVICE Strip(int top, int rows) : rows(rows) {
    const int wave = uniform_wave_id() * BLOCKS + Cluster<BLOCKS>::block_rank();
    first_tile = (top / 8 + SPREAD - 1 - wave) / SPREAD * SPREAD + wave;
  }

  DEVICE int tile(int i) const { return first_tile + i * SPREAD; }
  DEVICE int row(int i, int e) const { return 8 * tile(i) + lane_t() + 4 * e; }
  static DEVICE int column(int c) { return 8 * c + lane_g(); }

  // Whether tile i has any of the matrix's rows.
  DEVICE bool reaches(int i) const { return 8 * tile(i) < rows; }

  // A bit for each tile that has any of its rows from `top` on.
  DEVICE unsigned tiles_from(int top) const {
    const auto above = [&](int row) {
      return (1u << larger((row + 7) / 8 + SPREAD - 1 - first_tile, 0) / SPREAD) - 1;
    };
    return above(rows) & ~above(top);
  }

  // Calls visit(i, c, e) for each of the thread's own places in the first tiles.
  template <int COUNT = TILES, class Visit> static DEVICE void each(Visit visit) {
    UNROLLED(i, 0, COUNT) UNROLLED(c, 0, GROUPS) UNROLLED(e, 0, 2) INLINED visit(i, c, e);
  }

  // From the columns left..end of x, which has `height` rows. What lies outside becomes zero.
  DEVICE void load(const Batch<const Stored> &x, int height, Index left, Index end) {
    const Stored *line = &x(0, row(0, 0), left + column(0));
    const int rows_left = height - row(0, 0);
    const int columns_left = smaller<Index>(end - left, WIDTH) - column(0);
    Stored found[TILES][GROUPS][2];
    UNROLL for (int i = 0; i < TILES; ++i, line += 8 * SPREAD * x.row_stride)
      each<1>([&](int, int c, int e) {
        found[i][c][e] = Scalar(0);
        if ((8 * SPREAD * i + 4 * e < rows_left) & (8 * c < columns_left))
          found[i][c][e] = line[4 * e * x.row_stride + 8 * c * x.column_stride];
      });
    each([&](int i, int c, int e) { at[i][c][e] = found[i][c][e].value(); });
  }

  // A lane's own pairs in packed tiles.
  struct OwnPairs {
    const int places[2] = {packed_place(2 * lane_t(), lane_g()),
                           packed_place(2 * lane_t() + 1, lane_g())};
    // For an even c.
    DEVICE StoredPair &operator()(Stored *tile, int c, int e) const {
      return (&aligned<2>(tile) + places[e])[32 * c];
    }
  };
  template <class Visit> static DEVICE void each_pair(Visit visit) {
    UNROLL for (int c = 0; c < GROUPS; c += 2) UNROLLED(e, 0, 2) INLINED visit(c, e);
  }

  // From a wave's own tiles, which lie packed one after another.
  DEVICE void unpack(Stored *tiles) {
    const OwnPairs own_pair;
    UNROLLED(i, 0, TILES) each_pair([&](int c, int e) {
      const StoredPair pair = own_pair(tiles + i * TILE_SIZE, c, e);
      UNROLLED(k, 0, 2) at[i][c + k][e] = pair.at[k].value();
    });
  }

  // A strip that waits between launches lies as the lanes have it, a tile after another.
  DEVICE StoredPair &parked(Stored *first, int i, int c) const {
    return (&aligned<2>(first + first_tile * TILE_SIZE) + LANE_ID)[(i * SPREAD * GROUPS + c) * 32];
  }
  DEVICE void park(Stored *first) const {
    UNROLLED(i, 0, TILES)
      if (reaches(i)) UNROLLED(c, 0, GROUPS) parked(first, i, c) = {{at[i][c][0], at[i][c][1]}};
  }
  DEVICE void resume(Stored *first) {
    StoredPair found[TILES][GROUPS];
    UNROLLED(i, 0, TILES) UNROLLED(c, 0, GROUPS) {
      found[i][c] = {{Scalar(0), Scalar(0)}};
      if (reaches(i)) found[i][c] = parked(first, i, c);
    }
    each([&](int i, int c, int e) { at[i][c][e] = found[i][c].at[e].value(); });
  }

  // Stores finish(entry, row, c) for the rows above `bottom`, and lets go of them. Only rows above
  // `height` exist in x. Each tile takes its turn as the first, so that the code is short.
  template <class Finish>
  DEVICE void retire(int bottom, const Batch<Stored> &x, int height, Index left, Index end,
                     Finish finish) {
    Stored *line = &x(0, row(0, 0), left + column(0));
    const int columns_left = smaller<Index>(end - left, WIDTH) - column(0);
    NO_UNROLL for (; 8 * first_tile < bottom; first_tile += SPREAD) {
      each<1>([&](int, int c, int e) {
        const Stored entry = finish(at[0][c][e], row(0, e), c);
        if ((row(0, e) < height) & (8 * c < columns_left))
          line[4 * e * x.row_stride + 8 * c * x.column_stride] = entry;
      });
      line += 8 * SPREAD * x.row_stride;
      each<TILES - 1>([&](int i, int c, int e) { at[i][c][e] = at[i + 1][c][e]; });
      each<1>([&](int, int c, int e) { at[TILES - 1][c][e] = 0; });
    }
  }
};

}  // namespace strip_qr
