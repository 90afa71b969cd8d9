// A Hermitian matrix in global memory as 32 x 32 tiles: those of the lower triangle, row after row,
// with the diagonal ones in full. The leading block of any order is then a prefix of them.
//
// A wave works on one tile at a time. A lane has four columns of LANE_ROWS consecutive rows, placed
// so that eight lanes read a run of 128 bytes.

#pragma once
#include "include/group.cuh"
#include "include/packet.cuh"

namespace eigen {

constexpr int TILE = 32, LANE_ROWS = TILE * 8 / LANES;

DEVICE int tiles_across(int order) { return (order + TILE - 1) / TILE; }
DEVICE int tiles_before(int tile_row) { return tile_row * (tile_row + 1) / 2; }

DEVICE int first_row_of_lane() { return LANE_ID / 8 * LANE_ROWS; }
DEVICE int column_of_lane(int k) {
  return (k / PACKET * 8 + threadIdx.x % 8) * PACKET + k % PACKET;
}

// The lane's entries of a tile's row, or of 32 entries of a vector.
using Fragment = Scalar[4];
DEVICE Packet *lane_packets(Scalar *row) { return &packet(row) + threadIdx.x % 8; }
DEVICE void load_fragment(Scalar *row, Fragment &to) { read_share<8>(lane_packets(row), to); }

struct StoredTile {
  Scalar *entries;
  int top, left;

  // Puts this tile's terms of A x in `terms`, which has a row of them for every 32 columns of A.
  DEVICE void multiply(Scalar *x, Scalar *terms, int pitch) const {
    const int first = first_row_of_lane();
    Fragment of_columns, row;
    load_fragment(x + left, of_columns);
    Scalar by_row[LANE_ROWS] = {}, by_column[4] = {};
    UNROLL for (int r = 0; r < LANE_ROWS; r += PACKET) {
      const Packet of_rows = packet(x + top + first + r);
      UNROLLED(m, 0, PACKET) {
        load_fragment(entries + (first + r + m) * TILE, row);
        UNROLLED(k, 0, 4) {
          by_row[r + m] = mul_add(row[k], of_columns[k], by_row[r + m]);
          by_column[k] = mul_add(conj(row[k]), of_rows.at[m], by_column[k]);
        }
      }
    }
    store_terms<1>(by_row, by_column, terms, pitch);
  }

  // Subtracts u z^H + z u^H, and then multiplies. The block has only every SPACING-th tile of a
  // line, and rows of terms for those. Returns this lane's part of x^H A x.
  template <int SPACING>
  DEVICE Real update_and_multiply(Scalar *u, Scalar *z, Scalar *x, Scalar *terms, int pitch) const {
    constexpr int AT_ONCE = sizeof(Scalar) > 4 ? 4 : LANE_ROWS;
    const int first = first_row_of_lane();
    Fragment u_columns, z_columns, x_columns, rows[AT_ONCE];
    load_fragment(u + left, u_columns), load_fragment(z + left, z_columns);
    load_fragment(x + left, x_columns);
    Scalar by_row[LANE_ROWS] = {}, by_column[4] = {};
    UNROLL for (int done = 0; done < LANE_ROWS; done += AT_ONCE) {
      UNROLLED(r, 0, AT_ONCE) load_fragment(entries + (first + done + r) * TILE, rows[r]);
      UNROLL for (int r = 0; r < AT_ONCE; r += PACKET) {
        const int i = top + first + done + r;
        const Packet u_rows = packet(u + i), z_rows = packet(z + i), x_rows = packet(x + i);
        UNROLLED(m, 0, PACKET) UNROLLED(k, 0, 4) {
          Scalar &entry = rows[r + m][k], &sum = by_row[done + r + m];
          entry = mul_add(-u_rows.at[m], conj(z_columns[k]), entry);
          entry = mul_add(-z_rows.at[m], conj(u_columns[k]), entry);
          sum = mul_add(entry, x_columns[k], sum);
          by_column[k] = mul_add(conj(entry), x_rows.at[m], by_column[k]);
        }
      }
      UNROLLED(r, 0, AT_ONCE)
        write_share<8>(lane_packets(entries + (first + done + r) * TILE), rows[r]);
    }
    const int i = store_terms<SPACING>(by_row, by_column, terms, pitch);
    return real(conj(x[i]) * by_row[0]) * (top == left ? 1 : 2);
  }

  // Sums over the lanes. Returns the row whose sum this lane is left with, in by_row[0].
  template <int SPACING>
  DEVICE int store_terms(Scalar *by_row, Scalar *by_column, Scalar *terms, int pitch) const {
    const int i = top + first_row_of_lane() + reduce_scatter<LANE_ROWS, 1, 8>(by_row);
    const int j = left + column_of_lane(reduce_scatter<4, 8, LANES>(by_column));
    terms[unsigned(left) / (SPACING * TILE) * pitch + i] = by_row[0];
    if (top != left) terms[unsigned(top) / (SPACING * TILE) * pitch + j] = by_column[0];
    return i;
  }

  // Subtracts x y^H for `count` vectors x, where y is the other of its pair.
  DEVICE void subtract(Scalar *vectors, int count, int pitch) const {
    constexpr int AT_ONCE = sizeof(Scalar) > 8 ? 4 : LANE_ROWS;
    NO_UNROLL for (int done = 0; done < LANE_ROWS; done += AT_ONCE) {
      const int first = first_row_of_lane() + done;
      Fragment rows[AT_ONCE], y;
      UNROLLED(r, 0, AT_ONCE) load_fragment(entries + (first + r) * TILE, rows[r]);
      UNROLL_BY(2) for (int i = 0; i < count; ++i) {
        load_fragment(vectors + (i ^ 1) * pitch + left, y);
        UNROLL for (int r = 0; r < AT_ONCE; r += PACKET) {
          const Packet x = packet(vectors + i * pitch + top + first + r);
          UNROLLED(m, 0, PACKET * 4) {
            Scalar &entry = rows[r + m / 4][m % 4];
            entry = mul_add(-x.at[m / 4], conj(y[m % 4]), entry);
          }
        }
      }
      UNROLLED(r, 0, AT_ONCE) write_share<8>(lane_packets(entries + (first + r) * TILE), rows[r]);
    }
  }
};

struct TiledMatrix {
  Scalar *entries;

  // For j <= i.
  DEVICE Scalar at(unsigned i, unsigned j) const {
    return entries[((tiles_before(i / TILE) + j / TILE) * TILE + i % TILE) * TILE + j % TILE];
  }

  // Deals the leading block's tiles out to the waves. A pass that runs the other way than the last
  // one starts with what that left in the caches.
  template <class Visit> DEVICE void each(int order, bool backwards, Visit visit) const {
    const int count = tiles_before(tiles_across(order));
    NO_UNROLL for (int turn = WAVE_ID; turn < count; turn += blockDim.x / LANES) {
      const int t = backwards ? count - 1 - turn : turn;
      const float square = 2 * t + 1;
      const int row = square * rough_rsqrt(square) - 0.5f;
      visit(StoredTile{entries + t * TILE * TILE, row * TILE, (t - tiles_before(row)) * TILE});
    }
  }
};

}  // namespace eigen
